# regate beside DataHub's Helm charts, in their namespace. docs/deploy.md says how to apply it.
# Each role can run any number of times. Only the `server` gives the fleet's gauges, so one of it is enough.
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
  # DATAHUB_UI_URL: https://datahub.example.com
  # REGATE_PUBLIC_URL: https://regate.example.com
  # SLACK_CHANNEL: '#ml-alerts'
---
# A change here takes effect without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: regate-policy
data:
  policy.yaml: |
    extends: default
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
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: regate:0.1.0
          args: [watch, --role, consumer]
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate }
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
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
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: regate:0.1.0
          args: [watch, --role, gate]
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate }
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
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
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: regate:0.1.0
          args: [watch, --role, sinks]
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate }
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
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
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - name: regate
          image: regate:0.1.0
          args: [watch, --role, server]
          envFrom:
            - configMapRef: { name: regate }
            - secretRef: { name: regate }
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 50m, memory: 192Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/regate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: policy, configMap: { name: regate-policy } }
        - { name: tmp, emptyDir: {} }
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
apiVersion: v1
kind: Service
metadata:
  name: regate-redis
spec:
  selector: { app.kubernetes.io/name: regate-redis }
  ports: [{ name: redis, port: 6379, targetPort: redis }]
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
          image: redis:8
          # Half of the container's limit, since rewriting the append-only file can double what Redis uses.
          command: [redis-server, --appendonly, 'yes', --maxmemory, 1gb, --maxmemory-policy, noeviction]
          args: [--requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: regate, key: REDIS_PASSWORD } }
          ports: [{ name: redis, containerPort: 6379 }]
          livenessProbe: { tcpSocket: { port: redis }, failureThreshold: 6 }
          readinessProbe: { exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }, timeoutSeconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 2Gi }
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
