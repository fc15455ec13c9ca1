apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: own, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: web}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: default, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: default}]
