{{- define "assay.config" -}}
{{- if or .Values.policies.extra .Values.exceptions }}
policies.yaml: |
  {{- range .Values.policies.extra }}
  ---
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- range $name, $spec := .Values.exceptions }}
  ---
  {{- dict "apiVersion" "kubeassay.io/v1alpha1" "kind" "AuditException" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- with .Values.policies.podSecurityConfig }}
pod-security.yaml: |
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- /* These end in .yml, so that none can take the name of another file here. */}}
{{- range $name, $framework := .Values.frameworks }}
{{ $name }}.yml: |
  {{- toYaml $framework | nindent 2 }}
{{- end }}
{{- with .Values.notifications.sinks }}
notifications.yaml: |
  {{- dict "pagesURL" (include "assay.publicURL" $) "sinks" . | toYaml | nindent 2 }}
{{- end }}
{{- end -}}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
data:
  {{- include "assay.config" . | trim | default "{}" | nindent 2 }}
