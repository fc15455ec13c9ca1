apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: blocking-disruption-budget}
spec:
  severity: low
  description: A budget that allows no disruption blocks every drain, and so holds up the patching of nodes.
  remediation: Set maxUnavailable to 1, or run more replicas than minAvailable asks for.
  controls: ["nsa:patching"]
  match:
    kinds:
      - {apiGroups: [policy], kinds: [PodDisruptionBudget]}
  variables:
    - name: least
      expression: string(object.spec.?minAvailable.orValue(0))
    - name: blocksAlways
      expression: string(object.spec.?maxUnavailable.orValue(1)) in ['0', '0%'] || variables.least == '100%'
    - name: replicas
      expression: |
        variables.least == '0' || !has(object.spec.selector) ? 0 : workloads.leastReplicas(object.spec.selector)
    # Kubernetes rounds a percentage up.
    - name: needed
      expression: |
        variables.least.endsWith('%') ? (int(variables.least.replace('%', '')) * variables.replicas + 99) / 100
        : int(variables.least)
  rules:
    - name: budget
      expression: |
        !variables.blocksAlways && (variables.replicas == 0 || variables.needed < variables.replicas)
      messageExpression: |
        'the budget never lets a pod be evicted' + (variables.blocksAlways ? ''
          : ' at ' + string(variables.replicas) + (variables.replicas == 1 ? ' replica' : ' replicas')
            + ', as minAvailable is ' + variables.least)
