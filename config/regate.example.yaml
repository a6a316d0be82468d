# Every key is optional, and the values shown are the defaults. A variable, where one is named, wins over this file.
# Use it with `regate watch --config FILE`, or save it as regate.yaml.

datahub:
  url: http://localhost:8080 # DATAHUB_GMS_URL; with neither, ~/.datahubenv is read
  # token: ... # DATAHUB_GMS_TOKEN
  # requestsPerSecond: 100
  # uiUrl: http://localhost:9002 # DATAHUB_UI_URL; for links into DataHub from Slack, the page and the HTML report

mlflow:
  # url: http://localhost:5000 # or off; by default an http(s) MLFLOW_TRACKING_URI
  pollEvery: 20s

source: kafka # REGATE_SOURCE; or http, for DataHub's event feed

kafka:
  brokers: [localhost:9092] # KAFKA_BOOTSTRAP_SERVER
  # schemaRegistryUrl: http://localhost:8081 # SCHEMA_REGISTRY_URL; by default the registry inside GMS
  # tls: { ca: certs/ca.pem }
  # sasl: { mechanism: SCRAM-SHA-512, username: regate } # KAFKA_PROPERTIES_SASL_PASSWORD
  topics:
    versioned: MetadataChangeLog_Versioned_v1
    timeseries: MetadataChangeLog_Timeseries_v1

redis:
  # url: redis://localhost:6379 # REDIS_URL; with neither, a private Redis is started

policy: default # REGATE_POLICY; default, strict, or a path from this file

writeBack:
  mode: dry-run # REGATE_WRITE_BACK; off, dry-run or apply
  tags: true
  assetTags: true
  properties: true
  incidents: true
  link: true
  dossier: false
  runs: true
  alertRecord: true
  mlflowTags: true

slack:
  # token: xoxb-... # SLACK_BOT_TOKEN
  # channel: '#ml-alerts' # SLACK_CHANNEL
  # webhookUrl: https://hooks.slack.com/services/... # SLACK_WEBHOOK_URL, in place of the two above
  # routes: [{ match: { domain: Fraud }, channel: '#fraud-ml' }]
  teamChannels: true
  quietCandidates: true
  remindBefore: 3d
  # buttons: { appToken: xapp-..., mayWaive: [privacy@example.com] } # SLACK_APP_TOKEN

alertmanager:
  # url: http://localhost:9093 # REGATE_ALERTMANAGER_URL; a list for several replicas
  resendEvery: 1m

diffs:
  # webhookUrl: https://example.com/regate # REGATE_WEBHOOK_URL
  # webhookSecret: ... # REGATE_WEBHOOK_SECRET
  # kafkaTopic: regate-diffs

waits:
  worse: 10s
  better: 60s

server:
  host: 127.0.0.1 # REGATE_HTTP_HOST
  # port: 8484 # REGATE_HTTP_PORT; without it, only the role server listens
  # token: ... # REGATE_API_TOKEN; without it, the API only reads, and only on loopback
  # tokens: [{ name: ci, role: viewer, token: $CI_TOKEN }]
  # oidc: { issuer: 'https://id.example.com', clientId: regate, roles: { viewer: '*', approver: privacy } }
  # publicUrl: https://regate.example.com # REGATE_PUBLIC_URL; where people open the page, for links in Slack
  requestsPerMinute: 600

recovery:
  resyncEvery: 6h
  stalledAfter: 1m
  behindAfter: 5m

retention:
  history: 365d
  setAside: 30d
  audit: never
