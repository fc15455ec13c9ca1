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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: escalates-itself, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [update, escalate], resourceNames: [escalates-itself]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: escalates-itself-here, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [patch, escalate], resourceNames: [escalates-itself-here]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: escalates-new-roles, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [create, escalate], resourceNames: [""]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: binds-itself, labels: {expect: pass}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [binds-itself]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: escalates-a-namesake, labels: {expect: pass}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [update, escalate], resourceNames: [escalates-a-namesake]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: binds-edit, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [edit, view]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: binds-system-admin, namespace: kube-system, labels: {expect: fail}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [admin]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: delegates, labels: {expect: pass}}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [admin, edit, view]}
