apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-resource-requests}
spec:
  revision: 1
  severity: low
  description: Without requests the scheduler overfills nodes, and the pod is the first to be starved or evicted.
  remediation: Set resources.requests.cpu and resources.requests.memory, or defaults in a LimitRange.
  controls: ["nsa:resource-policies"]
  match:
    category: workloads
  variables:
    # A request of zero is none. For one that is left out stands the limit, and failing that a LimitRange's default.
    # The pod's own resources cover all its containers.
    - name: lacking
      expression: |
        runningContainers.filter(c, ['cpu', 'memory'].exists(name,
          string(c.?resources.?requests[?name].or(c.?resources.?limits[?name])
            .orValue('requests.' + name in workloads.defaultResources() ? 'default' : '0')) == '0'
          && string(podSpec.?resources.?requests[?name].or(podSpec.?resources.?limits[?name]).orValue('0')) == '0'
        )).map(c, c.name)
  rules:
    - name: containers
      expression: size(variables.lacking) == 0
      messageExpression: |
        'no CPU or memory request in container ' + variables.lacking.join(', ')
      itemsExpression: variables.lacking
