apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scales, labels: {expect: pass}}
rules:
  - {apiGroups: [apps], resources: [deployments/scale], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: labels-pods, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: creates-pods, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: patches-deployments, labels: {expect: fail}}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: deployments-of-no-group, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [deployments], verbs: [create]}
  - {apiGroups: ["apps"], resources: [pods], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: patches-jobs, labels: {expect: pass}}
rules:
  - {apiGroups: ["batch"], resources: [jobs], verbs: [patch]}
