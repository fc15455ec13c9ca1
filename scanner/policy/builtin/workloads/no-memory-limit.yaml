apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-memory-limit}
spec:
  revision: 1
  severity: low
  description: A container with no memory limit can exhaust its node and take its neighbours down.
  remediation: Set resources.limits.memory, or a default in a LimitRange.
  controls: ["nsa:resource-policies"]
  match:
    category: workloads
  variables:
    # A limit of zero is none. A LimitRange fills in only what a container leaves out.
    - name: lacking
      expression: |
        runningContainers.filter(c, c.?resources.?limits.?memory.hasValue() ? string(c.resources.limits.memory) == '0'
          : !('limits.memory' in workloads.defaultResources())).map(c, c.name)
  rules:
    - name: containers
      expression: string(podSpec.?resources.?limits.?memory.orValue('0')) != '0' || size(variables.lacking) == 0
      messageExpression: |
        'no memory limit in container ' + variables.lacking.join(', ')
      itemsExpression: variables.lacking
