apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: logs, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: exec, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: websocket, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [pods/attach], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: debug, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: ["*/ephemeralcontainers"], verbs: [patch]}
