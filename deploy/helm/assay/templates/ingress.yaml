{{- if .Values.ingress.enabled -}}
{{- $v := .Values.ingress -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
  {{- with $v.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $v.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ required "ingress.enabled needs ingress.host" $v.host | quote }}]
      secretName: {{ $v.tlsSecret | default (printf "%s-tls" (include "assay.name" .)) | quote }}
  rules:
    - host: {{ quote $v.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "assay.name" . }}, port: {name: http}}
{{- end }}
