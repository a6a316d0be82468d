# regate beside DataHub's Helm charts, in their namespace. docs/running.md says what it needs.
# It is the chart in config/helm with its defaults, as `npm run kubernetes` renders it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: regate
data:
  DATAHUB_GMS_URL: http://datahub-datahub-gms:8080
  KAFKA_BOOTSTRAP_SERVER: prerequisites-kafka:9092
  REDIS_URL: redis://regate-redis:6379
  REGATE_HTTP_HOST: 0.0.0.0
  REGATE_HTTP_PORT: '8484'
  REGATE_POLICY: /etc/regate/policy.yaml
  REGATE_WRITE_BACK: dry-run
---
# A change to the policy takes effect without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: regate-policy
data:
  policy.yaml: |
    extends: default
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: regate-export
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 8Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: regate-redis
spec:
  selector: { app.kubernetes.io/name: regate-redis }
  ports: [{ name: redis, port: 6379, targetPort: redis }]
---
# Lists every process for Prometheus, also while it is not ready, which is when its metrics matter most.
apiVersion: v1
kind: Service
metadata:
  name: regate
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: regate }
  ports: [{ name: http, port: 8484, targetPort: http }]
---
# The page and the API. They answer while the catalog loads too, and say that it does.
apiVersion: v1
kind: Service
metadata:
  name: regate-page
spec:
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: regate, app.kubernetes.io/component: server }
  ports: [{ name: http, port: 8484, targetPort: http }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regate-consumer
spec:
  replicas: 1
  # Consumers of two different logs would each keep loading the catalog for its own.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: consumer }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: consumer }
      annotations:
        checksum/settings: 'bf49dd9a0f5678ba'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: 'regate:0.1.0'
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate, optional: true }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          args: [watch, --role, consumer]
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources: { 'limits': { 'memory': '1Gi' }, 'requests': { 'cpu': '250m', 'memory': '256Mi' } }
      volumes:
        - { name: policy, configMap: { name: regate-policy } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regate-gate
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: gate }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: gate }
      annotations:
        checksum/settings: 'bf49dd9a0f5678ba'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: 'regate:0.1.0'
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate, optional: true }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          args: [watch, --role, gate]
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources: { 'limits': { 'memory': '1Gi' }, 'requests': { 'cpu': '500m', 'memory': '256Mi' } }
      volumes:
        - { name: policy, configMap: { name: regate-policy } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regate-sinks
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: sinks }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: sinks }
      annotations:
        checksum/settings: 'bf49dd9a0f5678ba'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: 'regate:0.1.0'
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate, optional: true }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          args: [watch, --role, sinks]
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources: { 'limits': { 'memory': '512Mi' }, 'requests': { 'cpu': '100m', 'memory': '192Mi' } }
      volumes:
        - { name: policy, configMap: { name: regate-policy } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: regate-server
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: server }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regate, app.kubernetes.io/component: server }
      annotations:
        checksum/settings: 'bf49dd9a0f5678ba'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: 'regate:0.1.0'
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate, optional: true }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          args: [watch, --role, server]
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources: { 'limits': { 'memory': '512Mi' }, 'requests': { 'cpu': '50m', 'memory': '192Mi' } }
      volumes:
        - { name: policy, configMap: { name: regate-policy } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: regate-redis
spec:
  serviceName: regate-redis
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: regate-redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: regate-redis }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: 'redis:8'
          command: [redis-server, --appendonly, 'yes', --maxmemory, '1gb', --maxmemory-policy, noeviction]
          args: [--requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { 'key': 'REDIS_PASSWORD', 'name': 'regate' } }
          ports: [{ name: redis, containerPort: 6379 }]
          livenessProbe: { tcpSocket: { port: redis }, failureThreshold: 6 }
          readinessProbe: { exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }, timeoutSeconds: 5 }
          resources: { 'limits': { 'memory': '2Gi' }, 'requests': { 'cpu': '250m', 'memory': '1Gi' } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 8Gi } }
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: regate-export
spec:
  schedule: '17 3 * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels: { app.kubernetes.io/name: regate-export }
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          restartPolicy: Never
          securityContext: { runAsNonRoot: true, fsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
          containers:
            - name: regate
              image: 'regate:0.1.0'
              envFrom:
                - configMapRef: { name: regate }
                - secretRef: { name: regate, optional: true }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: policy, mountPath: /etc/regate, readOnly: true }
                - { name: tmp, mountPath: /tmp }
                - { name: exports, mountPath: /exports }
              # Old files go only once a new one is written.
              command:
                - sh
                - -c
                - regate export "/exports/regate-$(date -u +%Y%m%dT%H%M).jsonl" && find /exports -maxdepth 1 -name 'regate-*.jsonl' -mtime +30 -delete
              resources: { 'limits': { 'memory': '512Mi' }, 'requests': { 'cpu': '100m', 'memory': '192Mi' } }
          volumes:
            - { name: policy, configMap: { name: regate-policy } }
            - { name: tmp, emptyDir: {} }
            - { name: exports, persistentVolumeClaim: { claimName: regate-export } }
