apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: one-account, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate], resourceNames: [deployer]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: users-in-a-role, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [users], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-user, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [users], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: masters, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [groups], verbs: [impersonate], resourceNames: ["system:masters"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: any-account, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: ["*"]}
