apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: makes-namespaces, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: labels-namespaces, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: writes-status, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [namespaces/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: labels-another, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [patch], resourceNames: [another]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: labels-its-own, namespace: relabel-namespaces, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [patch], resourceNames: [relabel-namespaces]}
