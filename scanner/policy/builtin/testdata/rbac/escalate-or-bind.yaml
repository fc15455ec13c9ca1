apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reads-roles, labels: {expect: pass}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: binds-view, labels: {expect: pass}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [view]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: binds-admin, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [cluster-admin]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: escalates, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [escalate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-verb-on-roles, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: ["*"]}
