{{/* The limit leaves room for suffixes within the 52 characters of a StatefulSet's or CronJob's name. */}}
{{- define "assay.name" -}}
{{- ternary .Release.Name (printf "%s-assay" .Release.Name) (contains "assay" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end }}

{{/* Cluster-scoped objects carry the namespace, so that equal releases in two namespaces do not collide. */}}
{{- define "assay.clusterName" -}}
{{ include "assay.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{/* These take (list $ COMPONENT). */}}
{{- define "assay.selector" -}}
app.kubernetes.io/name: assay
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "assay.labels" -}}
{{ include "assay.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT SUFFIX). The labels come last, so that a caller can add to them. */}}
{{- define "assay.metadata" -}}
name: {{ include "assay.name" (first .) }}{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "assay.labels" (initial .) | nindent 2 }}
{{- end }}

{{/* These are non-empty for true. */}}
{{- define "assay.scans" }}{{ if ne .Values.mode "pages" }}yes{{ end }}{{ end }}
{{- define "assay.serves" }}{{ if ne .Values.mode "cronjob" }}yes{{ end }}{{ end }}
{{- define "assay.hasPages" }}{{ if has .Values.mode (list "server" "pages") }}yes{{ end }}{{ end }}
{{- define "assay.hasPostgres" }}{{ if not .Values.database.existingSecret }}yes{{ end }}{{ end }}

{{- define "assay.postgresSecret" -}}
{{ .Values.postgres.existingSecret | default (printf "%s-postgres" (include "assay.name" .)) }}
{{- end }}

{{- define "assay.tokenSecret" -}}
{{ .Values.web.existingSecret | default (printf "%s-token" (include "assay.name" .)) }}
{{- end }}

{{- define "assay.publicURL" -}}
{{ .Values.web.publicURL | default (ternary (printf "https://%s" .Values.ingress.host) "" .Values.ingress.enabled) }}
{{- end }}

{{/* The value that a generated Secret already holds, or else a new one. Takes (list $ SECRET KEY). */}}
{{- define "assay.secretValue" -}}
{{- $stored := lookup "v1" "Secret" (first .).Release.Namespace (index . 1) -}}
{{ dig "data" (last .) (randAlphaNum 40 | b64enc) $stored | quote }}
{{- end }}
