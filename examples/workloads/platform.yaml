# A log agent that needs the node's files, and a build runner that has been given too much.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
  labels: {team: platform}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: log-agent, namespace: platform}
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: agent
          image: registry.example.com/platform/log-agent:3.1.4
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 128Mi}
          securityContext:
            readOnlyRootFilesystem: true
          volumeMounts: [{name: logs, mountPath: /var/log, readOnly: true}]
      volumes:
        - {name: logs, hostPath: {path: /var/log}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: builder, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: builder
  labels: {team: platform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: builder, namespace: platform}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: builder, namespace: platform}
spec:
  selector:
    matchLabels: {app: builder}
  template:
    metadata:
      labels: {app: builder}
    spec:
      serviceAccountName: builder
      containers:
        - name: runner
          image: registry.example.com/platform/runner:17.3.0
          volumeMounts: [{name: engine, mountPath: /var/run/docker.sock}]
      volumes:
        - {name: engine, hostPath: {path: /var/run/docker.sock}}
