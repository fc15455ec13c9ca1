apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: named, labels: {expect: pass}}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: read-one-group, labels: {expect: pass}}
rules:
  - {apiGroups: [cert-manager.io], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-verb, labels: {expect: fail}}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: any-resource, labels: {expect: fail}}
rules:
  - {apiGroups: [apps], resources: ["*"], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-group, labels: {expect: fail}}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [list]}
