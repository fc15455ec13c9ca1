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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathers-some, labels: {expect: pass}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/monitoring: "true"}}, {matchExpressions: [{key: example.com/logs, operator: Exists}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathers-all, labels: {expect: fail}}
aggregationRule: {clusterRoleSelectors: [{}]}
