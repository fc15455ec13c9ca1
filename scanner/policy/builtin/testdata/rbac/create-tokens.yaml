apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: own-token, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create], resourceNames: [self]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: accounts, labels: {expect: pass}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-token, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: any-token-here, labels: {expect: fail}}
rules:
  - {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
