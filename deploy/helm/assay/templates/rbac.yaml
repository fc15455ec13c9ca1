apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "assay.metadata" (list . "assay" "") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- if and .Values.rbac.create (include "assay.scans" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "assay.clusterName" . }}
  labels:
    {{- include "assay.labels" (list . "assay") | nindent 4 }}
rules:
  {{- range concat (.Files.Get "files/readable.yaml" | fromYamlArray) .Values.rbac.extraResources }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "assay.clusterName" . }}
  labels:
    {{- include "assay.labels" (list . "assay") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "assay.clusterName" . | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "assay.name" . }}, namespace: {{ quote .Release.Namespace }}}
{{- end }}
