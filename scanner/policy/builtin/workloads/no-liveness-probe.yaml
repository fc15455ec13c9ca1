apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-liveness-probe}
spec:
  severity: info
  description: Without a liveness probe, a process that hangs is never restarted.
  remediation: Add a livenessProbe that depends on nothing outside the container.
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
  rules:
    - name: containers
      expression: podSpec.?restartPolicy.orValue('Always') != 'Always' || podSpec.containers.exists(c, has(c.livenessProbe))
      message: no container has a liveness probe
