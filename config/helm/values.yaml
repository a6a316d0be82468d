# The defaults fit DataHub's own charts, installed as `datahub` and `prerequisites` in the same namespace.

image:
  repository: regate
  # By default, the chart's appVersion.
  tag: ''
imagePullSecrets: []

datahub:
  url: http://datahub-datahub-gms:8080
  kafka: prerequisites-kafka:9092

# off, dry-run or apply
writeBack: dry-run

# A Secret that you make. Each of its keys becomes a variable, such as DATAHUB_GMS_TOKEN or SLACK_BOT_TOKEN, and the
# bundled Redis takes its password from REDIS_PASSWORD. By default it has the name of the release.
existingSecret: ''
# Variables from other Secrets, as in `DATAHUB_GMS_TOKEN: { name: datahub-tokens, key: regate }`.
secretEnv: {}
# Other variables, as in `SLACK_CHANNEL: '#ml-alerts'`.
env: {}

# The content of regate.yaml. It goes into a ConfigMap, so give secrets by their variables.
config: {}

# A change to the policy, or to a team's file, takes effect without a restart.
policy:
  extends: default
# By team, as in `fraud: { rules: { freshness: { maxAge: 6h, grace: 1h } } }`.
teams: {}

# Each role can run any number of times. Only `server` gives the fleet's gauges, so one of it is enough.
roles:
  consumer:
    replicas: 1
    resources: { requests: { cpu: 250m, memory: 256Mi }, limits: { memory: 1Gi } }
  gate:
    replicas: 2
    resources: { requests: { cpu: 500m, memory: 256Mi }, limits: { memory: 1Gi } }
  sinks:
    replicas: 1
    resources: { requests: { cpu: 100m, memory: 192Mi }, limits: { memory: 512Mi } }
  server:
    replicas: 1
    resources: { requests: { cpu: 50m, memory: 192Mi }, limits: { memory: 512Mi } }

podAnnotations: {}
nodeSelector: {}
tolerations: []
# For certificates and rule modules.
extraVolumes: []
extraVolumeMounts: []

ingress:
  # Where people open the page. Without it there is no Ingress.
  host: ''
  className: ''
  tlsSecret: ''
  annotations: {}

redis:
  # The address of a Redis of your own, with no password in it. Without it, one is bundled.
  url: ''
  image: redis:8
  # Half of the container's limit, since rewriting the append-only file can double what Redis uses.
  maxmemory: 1gb
  resources: { requests: { cpu: 250m, memory: 1Gi }, limits: { memory: 2Gi } }
  storage: 8Gi
  storageClass: ''

# Baselines, waivers and history cannot be rebuilt from DataHub.
export:
  enabled: true
  schedule: 17 3 * * *
  keepDays: 30
  # A claim of your own. Without it, one is made, which stays when the release is uninstalled. A storage class may bind
  # it only at the first export, which `helm install --wait` would wait for.
  existingClaim: ''
  storage: 8Gi
  storageClass: ''
  resources: { requests: { cpu: 100m, memory: 192Mi }, limits: { memory: 512Mi } }
