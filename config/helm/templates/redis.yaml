{{- if not (or .Values.redis.url .Values.secretEnv.REDIS_URL .Values.env.REDIS_URL) }}
{{- $name := printf "%s-redis" (include "regate.name" .) }}
{{- $password := .Values.secretEnv.REDIS_PASSWORD | default (dict "name" (include "regate.secret" .) "key" "REDIS_PASSWORD") }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: { app.kubernetes.io/name: {{ $name }} }
  ports: [{ name: redis, port: 6379, targetPort: redis }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: {{ $name }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: {{ $name }} }
    spec:
      {{- include "regate.pod" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: {{ quote .Values.redis.image }}
          command: [redis-server, --appendonly, 'yes', --maxmemory, {{ quote .Values.redis.maxmemory }}, --maxmemory-policy, noeviction]
          args: [--requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: {{ toJson $password }} }
          ports: [{ name: redis, containerPort: 6379 }]
          livenessProbe: { tcpSocket: { port: redis }, failureThreshold: 6 }
          readinessProbe: { exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }, timeoutSeconds: 5 }
          resources: {{ toJson .Values.redis.resources }}
          securityContext:
            {{- include "regate.locked" . | nindent 12 }}
          volumeMounts: [{ name: data, mountPath: /data }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.redis.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: { requests: { storage: {{ .Values.redis.storage }} } }
{{- end }}
