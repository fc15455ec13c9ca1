apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: one-secret, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [db]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: other-secrets, labels: {expect: pass}}
rules:
  - {apiGroups: [example.com], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: split-rules, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lists-secrets, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gets-core, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: ["*"], verbs: [get]}
