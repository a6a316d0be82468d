{{- if .Values.export.enabled }}
{{- $name := printf "%s-export" (include "regate.name" .) }}
{{- $export := .Values.export }}
{{- if not $export.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  {{- with $export.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ $export.storage }} } }
{{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
spec:
  schedule: {{ quote $export.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels: { app.kubernetes.io/name: {{ $name }} }
        spec:
          {{- include "regate.pod" . | nindent 10 }}
          restartPolicy: Never
          securityContext: { runAsNonRoot: true, fsGroup: 1000, seccompProfile: { type: RuntimeDefault } }
          containers:
            - {{ include "regate.container" . | indent 14 | trim }}
                - { name: exports, mountPath: /exports }
              # Old files go only once a new one is written.
              command:
                - sh
                - -c
                - regate export "/exports/regate-$(date -u +%Y%m%dT%H%M).jsonl" && find /exports -maxdepth 1 -name 'regate-*.jsonl' -mtime +{{ $export.keepDays }} -delete
              resources: {{ toJson $export.resources }}
          volumes:
            {{- include "regate.volumes" . | nindent 12 }}
            - { name: exports, persistentVolumeClaim: { claimName: {{ $export.existingClaim | default $name }} } }
{{- end }}
