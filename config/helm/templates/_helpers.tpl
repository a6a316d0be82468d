{{/* Short enough for a CronJob's name, with its suffix. */}}
{{- define "regate.name" -}}
{{ contains "regate" .Release.Name | ternary .Release.Name (printf "%s-regate" .Release.Name) | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "regate.secret" -}}
{{ .Values.existingSecret | default (include "regate.name" .) }}
{{- end }}

{{/* Helm reads every number as a float, and would print a long one with an exponent. */}}
{{- define "regate.text" -}}
{{ kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{- define "regate.locked" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: { drop: [ALL] }
{{- end }}

{{/* What every pod shares, Redis's too. */}}
{{- define "regate.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* A container of regate's image, up to its list of mounts, which can be added to. */}}
{{- define "regate.container" -}}
name: regate
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
envFrom:
  - configMapRef: { name: {{ include "regate.name" . }} }
  - secretRef: { name: {{ include "regate.secret" . }}, optional: true }
{{- with .Values.secretEnv }}
env:
  {{- range $variable, $reference := . }}
  - { name: {{ quote $variable }}, valueFrom: { secretKeyRef: {{ toJson $reference }} } }
  {{- end }}
{{- end }}
securityContext:
  {{- include "regate.locked" . | nindent 2 }}
volumeMounts:
  - { name: policy, mountPath: /etc/regate, readOnly: true }
  - { name: tmp, mountPath: /tmp }
  {{- if .Values.teams }}
  - { name: teams, mountPath: /etc/regate-teams, readOnly: true }
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "regate.volumes" -}}
{{- $name := include "regate.name" . -}}
- { name: policy, configMap: { name: {{ $name }}-policy } }
- { name: tmp, emptyDir: {} }
{{- if .Values.teams }}
- { name: teams, configMap: { name: {{ $name }}-teams } }
{{- end }}
{{- range .Values.extraVolumes }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "regate.variables" -}}
{{- $variables := dict
  "DATAHUB_GMS_URL" .Values.datahub.url
  "KAFKA_BOOTSTRAP_SERVER" .Values.datahub.kafka
  "REDIS_URL" (.Values.redis.url | default (printf "redis://%s-redis:6379" (include "regate.name" .)))
  "REGATE_HTTP_HOST" "0.0.0.0"
  "REGATE_HTTP_PORT" "8484"
  "REGATE_POLICY" "/etc/regate/policy.yaml"
  "REGATE_WRITE_BACK" (.Values.writeBack | default "off")
}}
{{- if .Values.config }}{{ $_ := set $variables "REGATE_CONFIG" "/etc/regate/regate.yaml" }}{{ end }}
{{- if and .Values.ingress.host (not (dig "server" "publicUrl" "" .Values.config)) }}
{{- $_ := set $variables "REGATE_PUBLIC_URL" (printf "https://%s" .Values.ingress.host) }}
{{- end }}
{{- range $variable, $value := .Values.env }}{{ $_ := set $variables $variable (include "regate.text" $value) }}{{ end }}
{{- toYaml $variables }}
{{- end }}
