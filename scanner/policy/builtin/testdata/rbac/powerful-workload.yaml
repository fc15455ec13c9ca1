apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: local}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "admin"}
subjects: [{kind: ServiceAccount, name: local}]
---
apiVersion: v1
kind: Pod
metadata: {name: local, labels: {expect: pass}}
spec: {serviceAccountName: local, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:aggregate-to-view"}
subjects: [{kind: ServiceAccount, name: viewer, namespace: powerful-workload}]
---
apiVersion: v1
kind: Pod
metadata: {name: viewer, namespace: powerful-workload, labels: {expect: pass}}
spec: {serviceAccountName: viewer, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-admin"}
subjects: [{kind: ServiceAccount, name: admin, namespace: powerful-workload}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: admin, namespace: powerful-workload, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: admin}}
  template:
    metadata: {labels: {app: admin}}
    spec: {serviceAccountName: admin, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-reader}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "powerful-reader"}
subjects: [{kind: User, name: "system:serviceaccount:powerful-workload:reader"}]
---
apiVersion: v1
kind: Pod
metadata: {name: reader, namespace: powerful-workload, labels: {expect: fail}}
spec: {serviceAccountName: reader, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: powerful-group}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-group}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cluster-admin"}
subjects: [{kind: Group, name: "system:serviceaccounts:powerful-group"}]
---
apiVersion: v1
kind: Pod
metadata: {name: by-group, namespace: powerful-group, labels: {expect: fail}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-rbac-owner}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-rbac-owner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "powerful-rbac-owner"}
subjects: [{kind: ServiceAccount, name: rbac-owner, namespace: powerful-workload}]
---
apiVersion: v1
kind: Pod
metadata: {name: rbac-owner, namespace: powerful-workload, labels: {expect: fail}}
spec: {serviceAccountName: rbac-owner, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-apps-owner}
rules:
  - {apiGroups: [apps], resources: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-apps-owner}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "powerful-apps-owner"}
subjects: [{kind: ServiceAccount, name: apps-owner, namespace: powerful-workload}]
---
apiVersion: v1
kind: Pod
metadata: {name: apps-owner, namespace: powerful-workload, labels: {expect: pass}}
spec: {serviceAccountName: apps-owner, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-empty-name}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list], resourceNames: [""]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-empty-name}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "powerful-empty-name"}
subjects: [{kind: ServiceAccount, name: empty-name, namespace: powerful-workload}]
---
apiVersion: v1
kind: Pod
metadata: {name: empty-name, namespace: powerful-workload, labels: {expect: fail}}
spec: {serviceAccountName: empty-name, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-whole}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/powerful: "true"}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-part, labels: {example.com/powerful: "true"}}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-whole}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: powerful-whole}
subjects: [{kind: ServiceAccount, name: gathered, namespace: powerful-workload}]
---
apiVersion: v1
kind: Pod
metadata: {name: gathered, namespace: powerful-workload, labels: {expect: fail}}
spec: {serviceAccountName: gathered, containers: [{name: app, image: "app:1"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: powerful-elsewhere}
rules:
  - {apiGroups: ["widgets.example"], resources: [widgets], verbs: [bind, impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: powerful-elsewhere}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: powerful-elsewhere}
subjects: [{kind: ServiceAccount, name: apps-owner, namespace: powerful-workload}]
