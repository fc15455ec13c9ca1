apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: present}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: present, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "present"}
subjects: [{kind: User, name: "ci"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: stock, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: User, name: "ci"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: absent, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "view"}
subjects: [{kind: User, name: "ci"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: absent-cluster-role, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "present"}
subjects: [{kind: User, name: "ci"}]
