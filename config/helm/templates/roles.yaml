{{- $name := include "regate.name" . }}
{{- range $role := list "consumer" "gate" "sinks" "server" }}
{{- $own := get $.Values.roles $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
spec:
  replicas: {{ $own.replicas }}
  {{- if eq $role "consumer" }}
  # Consumers of two different logs would each keep loading the catalog for its own.
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels: { app.kubernetes.io/name: {{ $name }}, app.kubernetes.io/component: {{ $role }} }
  template:
    metadata:
      labels: { app.kubernetes.io/name: {{ $name }}, app.kubernetes.io/component: {{ $role }} }
      annotations:
        {{- /* These are read only at the start. */}}
        checksum/settings: {{ list (include "regate.variables" $) $.Values.config | toJson | sha256sum | trunc 16 | quote }}
        {{- range $key, $value := $.Values.podAnnotations }}
        {{ quote $key }}: {{ include "regate.text" $value | quote }}
        {{- end }}
    spec:
      {{- include "regate.pod" $ | nindent 6 }}
      terminationGracePeriodSeconds: 30
      securityContext: { runAsNonRoot: true, seccompProfile: { type: RuntimeDefault } }
      containers:
        - {{ include "regate.container" $ | indent 10 | trim }}
          args: [watch, --role, {{ $role }}]
          ports: [{ name: http, containerPort: 8484 }]
          startupProbe: { httpGet: { path: /healthz, port: http }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 5, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 5 }
          resources: {{ toJson $own.resources }}
      volumes:
        {{- include "regate.volumes" $ | nindent 8 }}
{{- end }}
