apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: renews-one-secret, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [update], resourceNames: [tls]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: replaces-secrets, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: creates-secrets, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
