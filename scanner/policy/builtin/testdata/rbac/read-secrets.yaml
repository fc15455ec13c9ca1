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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lists-the-empty-name, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list], resourceNames: [""]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gets-the-empty-name, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [""]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lists-one-secret, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch], resourceNames: [db]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: empty-list-of-names, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: []}
