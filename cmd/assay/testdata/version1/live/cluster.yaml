# An owner's UID is written as uid-of-NAME, and is filled in once that owner exists.
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: checkout}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: agents, labels: {team: platform, pod-security.kubernetes.io/enforce: privileged}}}
---
{apiVersion: v1, kind: Node, metadata: {name: node-1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec: {serviceAccountName: cart, containers: [{name: app, image: cart, env: [{name: DB_PASSWORD, value: not-a-real-one}]}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: cart-5d
  namespace: shop
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: cart, uid: uid-of-cart, controller: true}]
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec: {serviceAccountName: cart, containers: [{name: app, image: cart}]}
---
# Only the pod has the privileged container, as after an injection.
apiVersion: v1
kind: Pod
metadata:
  name: cart-5d-x
  namespace: shop
  labels: {app: cart}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: cart-5d, uid: uid-of-cart-5d, controller: true}]
spec:
  serviceAccountName: cart
  containers: [{name: app, image: cart}, {name: proxy, image: "proxy:1", securityContext: {privileged: true}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec: {containers: [{name: app, image: "search:1"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: impostor
  namespace: shop
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: search, uid: 00000000-0000-0000-0000-000000000000, controller: true}]
spec: {hostPID: true, containers: [{name: app, image: "tool:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: runner-b7k2x, generateName: runner-, namespace: shop}
spec: {hostIPC: true, containers: [{name: app, image: "runner:1"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: balancer-node-1
  namespace: shop
  annotations: {kubernetes.io/config.mirror: abc, kubernetes.io/config.source: file}
  ownerReferences: [{apiVersion: v1, kind: Node, name: node-1, uid: uid-of-node-1, controller: true}]
spec: {nodeName: node-1, hostNetwork: true, containers: [{name: app, image: "balancer:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: export, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, hostNetwork: true, containers: [{name: app, image: "export:latest"}]}}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: agents}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      containers: [{name: app, image: "logs:1", volumeMounts: [{name: runtime, mountPath: /run/docker.sock}]}]
      volumes: [{name: runtime, hostPath: {path: /var/run/docker.sock}}]
---
{apiVersion: v1, kind: Service, metadata: {name: cart, namespace: shop}, spec: {type: LoadBalancer, selector: {app: cart}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: search, namespace: shop}, spec: {type: NodePort, selector: {app: search}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cart, namespace: shop}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cart-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: cart, namespace: shop}]
---
# Version 0.1 reported this role, though it names no signer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approver}
rules: [{apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval], verbs: [update]}]
---
# Version 0.1 reported both an aggregated role and its part.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: support}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: support}}]}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}, {apiGroups: [""], resources: [pods/exec], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: support-part, labels: {part-of: support}}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}, {apiGroups: [""], resources: [pods/exec], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: support}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: support}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: support}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: approver}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: approver}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: support}]
