apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: claims, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: volumes, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [create]}
