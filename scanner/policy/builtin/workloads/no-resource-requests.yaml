apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-resource-requests}
spec:
  severity: low
  description: Without requests the scheduler overfills nodes, and the pod is the first to be starved or evicted.
  remediation: Set resources.requests.cpu and resources.requests.memory.
  controls: ["nsa:resource-policies"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    # A limit stands in for a missing request, and the pod's resources for a container's. Of the init containers, only
    # sidecars keep running.
    - name: lacking
      expression: |
        (podSpec.?initContainers.orValue([]).filter(c, has(c.restartPolicy)) + podSpec.containers).filter(c,
          !([c, podSpec].exists(x, x.?resources.?requests.?cpu.hasValue() || x.?resources.?limits.?cpu.hasValue())
            && [c, podSpec].exists(x, x.?resources.?requests.?memory.hasValue() || x.?resources.?limits.?memory.hasValue()))
        ).map(c, c.name)
  rules:
    - name: containers
      expression: size(variables.lacking) == 0
      messageExpression: |
        'no CPU or memory request in container ' + variables.lacking.join(', ')
      itemsExpression: variables.lacking
