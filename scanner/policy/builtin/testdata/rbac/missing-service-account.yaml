apiVersion: v1
kind: ServiceAccount
metadata: {name: present}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: present, labels: {expect: pass}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: present}, {kind: User, name: "ci"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: absent, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: absent}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: absent-namespace, labels: {expect: fail}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: present, namespace: gone}]
