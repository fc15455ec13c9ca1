{{- if include "assay.serves" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "assay.selector" (list . "assay") | nindent 6 }}
  template:
    {{- include "assay.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type | default "ClusterIP" }}
  selector:
    {{- include "assay.selector" (list . "assay") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "assay.selector" (list . "assay") | nindent 6 }}
{{- end }}
{{- end }}
