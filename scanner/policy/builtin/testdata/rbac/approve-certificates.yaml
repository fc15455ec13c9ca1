apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: requests, labels: {expect: pass}}
rules:
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approves, labels: {expect: fail}}
rules:
  - {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}
