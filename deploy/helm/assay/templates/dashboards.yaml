{{- if .Values.dashboards.enabled }}
{{- $v := .Values.dashboards }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "assay.name" $ }}-dashboard-{{ base $path | trimSuffix ".json" | trimPrefix "assay-" }}
  namespace: {{ $v.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- toYaml (merge (include "assay.labels" (list $ "dashboard") | fromYaml) $v.labels) | nindent 4 }}
  {{- with $v.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  # The sidecar puts every chart's dashboards in one folder, so the file's name must be distinct.
  assay-{{ base $path | trimPrefix "assay-" }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
