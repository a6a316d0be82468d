{{- $name := include "regate.name" . }}
{{- if regexMatch "://[^/]*:[^/]*@" .Values.redis.url }}
{{- fail "redis.url would put its password in a ConfigMap; give it as REDIS_PASSWORD in the Secret" }}
{{- end }}
{{- /* A variable wins over the file, so these would be ignored without a word. */}}
{{- range $key, $value := dict "datahub.url" "datahub.url" "kafka.brokers" "datahub.kafka" "redis.url" "redis.url" "writeBack.mode" "writeBack" }}
{{- $path := splitList "." $key }}
{{- if hasKey (get $.Values.config (first $path) | default dict) (last $path) }}
{{- fail (printf "config.%s has no effect; set the value %s" $key $value) }}
{{- end }}
{{- end }}
{{- $server := get .Values.config "server" | default dict }}
{{- if or $server.host $server.port .Values.env.REGATE_HTTP_HOST .Values.env.REGATE_HTTP_PORT }}
{{- fail "the probes and Services need the server on 0.0.0.0:8484; leave its host and port unset" }}
{{- end }}
{{- if hasKey .Values.config "policy" }}
{{- fail "config.policy has no effect; set the value policy" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  {{- include "regate.variables" . | nindent 2 }}
---
# A change to the policy takes effect without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-policy
data:
  policy.yaml: |
    {{- merge (.Values.teams | empty | ternary dict (dict "teams" "/etc/regate-teams")) .Values.policy | toYaml | nindent 4 }}
  {{- with .Values.config }}
  regate.yaml: |
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .Values.teams }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-teams
data:
  {{- range $team, $file := . }}
  {{ $team }}.yaml: |
    {{- toYaml $file | nindent 4 }}
  {{- end }}
{{- end }}
