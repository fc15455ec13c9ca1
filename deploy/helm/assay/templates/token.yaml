{{- if and (include "assay.hasPages" .) (not .Values.web.existingSecret) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "assay.metadata" (list . "assay" "-token") | nindent 2 }}
data:
  token: {{ include "assay.secretValue" (list . (include "assay.tokenSecret" .) "token") }}
{{- end }}
