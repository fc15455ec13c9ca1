{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "assay.selector" (list . "assay") | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if .Values.web.tlsSecret }}
      scheme: https
      tlsConfig: {{ toJson .Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $target := printf "job=%q, namespace=%q" (include "assay.name" .) .Release.Namespace }}
{{- $stale := printf "> %d" (int .Values.prometheusRule.staleAfterSeconds) }}
{{- $rules := .Files.Get "files/alerts.yaml" | replace `job="assay"` $target | replace "> 3600" $stale | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    {{- range $rules.groups }}
    {{- if or (include "assay.scans" $) (ne .name "assay-scans") }}
    {{- toYaml (list .) | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
