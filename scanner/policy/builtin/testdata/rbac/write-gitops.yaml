apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: watches-applications, labels: {expect: pass}}
rules:
  - {apiGroups: ["argoproj.io"], resources: [applications], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: runs-workflows, labels: {expect: pass}}
rules:
  - {apiGroups: ["argoproj.io"], resources: [workflows], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: writes-sources, labels: {expect: fail}}
rules:
  - {apiGroups: ["source.toolkit.fluxcd.io"], resources: [gitrepositories], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: creates-applications, labels: {expect: fail}}
rules:
  - {apiGroups: ["argoproj.io"], resources: [applications], verbs: [create]}
