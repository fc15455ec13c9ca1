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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: patches-secrets, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: deletes-secrets, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: secret-part, labels: {expect: fail, example.com/secret-part: "true"}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathers-secret-part, labels: {expect: pass}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/secret-part: "true"}}]}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gathers-what-edit-does, labels: {expect: fail}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: loop-one, labels: {expect: fail, example.com/loop: "true"}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/loop: "true"}}]}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: loop-two, labels: {expect: fail, example.com/loop: "true"}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/loop: "true"}}]}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
