apiVersion: v1
kind: ServiceAccount
metadata: {name: bound}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bound}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: bound}]
---
apiVersion: v1
kind: Pod
metadata: {name: bound, labels: {expect: pass}}
spec: {serviceAccountName: bound, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: cluster-bound}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: needless-token}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "view"}
subjects: [{kind: ServiceAccount, name: cluster-bound, namespace: needless-token}]
---
apiVersion: v1
kind: Pod
metadata: {name: cluster-bound, labels: {expect: pass}}
spec: {serviceAccountName: cluster-bound, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: quiet}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Pod
metadata: {name: quiet, labels: {expect: pass}}
spec: {serviceAccountName: quiet, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: unbound}
---
apiVersion: v1
kind: Pod
metadata: {name: opted-out, labels: {expect: pass}}
spec: {serviceAccountName: unbound, automountServiceAccountToken: false, containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unbound, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: unbound}}
  template:
    metadata: {labels: {app: unbound}}
    spec: {serviceAccountName: unbound, containers: [{name: app, image: "app:1"}]}
