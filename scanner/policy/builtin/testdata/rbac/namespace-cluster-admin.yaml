apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: admins, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "admin"}
subjects: [{kind: Group, name: "team"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: own-role, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "cluster-admin"}
subjects: [{kind: Group, name: "team"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: owners, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-admin"}
subjects: [{kind: Group, name: "team"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: system-owners, namespace: kube-system, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-admin"}
subjects: [{kind: Group, name: "team"}]
