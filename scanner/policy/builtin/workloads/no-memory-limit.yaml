apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-memory-limit}
spec:
  severity: low
  description: A container with no memory limit can exhaust its node and take its neighbours down.
  remediation: Set resources.limits.memory.
  controls: ["nsa:resource-policies"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    # Of the init containers, only sidecars keep running.
    - name: lacking
      expression: |
        (podSpec.?initContainers.orValue([]).filter(c, has(c.restartPolicy)) + podSpec.containers)
          .filter(c, !c.?resources.?limits.?memory.hasValue()).map(c, c.name)
  rules:
    - name: containers
      expression: podSpec.?resources.?limits.?memory.hasValue() || size(variables.lacking) == 0
      messageExpression: |
        'no memory limit in container ' + variables.lacking.join(', ')
      itemsExpression: variables.lacking
