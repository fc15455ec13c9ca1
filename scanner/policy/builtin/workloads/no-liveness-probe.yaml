apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-liveness-probe}
spec:
  revision: 1
  severity: info
  description: Without a liveness probe, a process that hangs is never restarted.
  remediation: Add a livenessProbe that depends on nothing outside the container.
  match:
    category: workloads
  rules:
    - name: containers
      expression: |
        object.kind.endsWith('Job') || podSpec.?restartPolicy.orValue('Always') != 'Always'
        || runningContainers.exists(c, has(c.livenessProbe))
      message: no container has a liveness probe
