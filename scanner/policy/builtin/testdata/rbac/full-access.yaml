apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: no-rules, labels: {expect: pass}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all-of-apps, labels: {expect: pass}}
rules:
  - {apiGroups: [apps], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: everything, labels: {expect: fail}}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: everything-here, labels: {expect: fail}}
rules:
  - {apiGroups: ["", "*"], resources: ["*"], verbs: [get, "*"]}
