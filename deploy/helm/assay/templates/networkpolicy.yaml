{{- if .Values.networkPolicy.enabled -}}
{{- $v := .Values.networkPolicy -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "assay.selector" (list . "assay") | nindent 6 }}
  policyTypes: [Ingress{{ if $v.egress }}, Egress{{ end }}]
  {{- if include "assay.serves" . }}
  ingress:
    - ports: [{port: 8080}]
      {{- with $v.from }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- end }}
  {{- if $v.egress }}
  egress:
    {{- toYaml $v.egress | nindent 4 }}
    {{- if include "assay.hasPostgres" . }}
    - ports: [{port: 5432}]
      to:
        - podSelector:
            matchLabels:
              {{- include "assay.selector" (list . "postgres") | nindent 14 }}
    {{- end }}
  {{- end }}
{{- if include "assay.hasPostgres" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "assay.metadata" (list . "postgres" "-postgres") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "assay.selector" (list . "postgres") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 5432}]
      from:
        - podSelector:
            matchLabels:
              {{- include "assay.selector" (list . "assay") | nindent 14 }}
        {{- with $v.postgresFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
