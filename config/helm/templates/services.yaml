{{- $name := include "regate.name" . }}
# Lists every process for Prometheus, also while it is not ready, which is when its metrics matter most.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: {{ $name }} }
  ports: [{ name: http, port: 8484, targetPort: http }]
---
# The page and the API. They answer while the catalog loads too, and say that it does.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-page
spec:
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: {{ $name }}, app.kubernetes.io/component: server }
  ports: [{ name: http, port: 8484, targetPort: http }]
{{- with .Values.ingress }}
{{- if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  annotations:
    {{- range $key, $value := .annotations }}
    {{ quote $key }}: {{ include "regate.text" $value | quote }}
    {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls: [{ hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }} }]
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        # The metrics and the health checks need no sign-in, so they are left out.
        paths:
          {{- range $path, $type := dict "/" "Exact" "/page.js" "ImplementationSpecific" "/page.css" "ImplementationSpecific" "/icon.svg" "ImplementationSpecific" "/api" "Prefix" "/auth" "Prefix" }}
          - { path: {{ $path }}, pathType: {{ $type }}, backend: { service: { name: {{ $name }}-page, port: { name: http } } } }
          {{- end }}
{{- end }}
{{- end }}
