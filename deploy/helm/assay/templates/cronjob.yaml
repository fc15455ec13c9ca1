{{- if not (include "assay.serves" .) -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
spec:
  schedule: {{ quote .Values.schedule }}
  timeZone: {{ .Values.timeZone | default "Etc/UTC" | quote }}
  {{- if eq (int .Values.replicas) 0 }}
  suspend: true
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Without a deadline, one stuck run would forbid all later ones.
      activeDeadlineSeconds: 3600
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # A scan with gaps is recorded. The Job shows as failed, and a retry would find the same.
          - action: FailJob
            onExitCodes: {operator: In, values: [3]}
      template:
        {{- include "assay.pod" . | nindent 8 }}
{{- end }}
