apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: blocking-disruption-budget}
spec:
  severity: low
  description: A budget that allows no disruption blocks every drain, and so holds up the patching of nodes.
  remediation: Allow at least one pod to be unavailable.
  controls: ["nsa:patching"]
  match:
    kinds:
      - {apiGroups: [policy], kinds: [PodDisruptionBudget]}
  rules:
    - name: budget
      expression: |
        !(string(object.spec.?maxUnavailable.orValue(1)) in ['0', '0%'])
          && string(object.spec.?minAvailable.orValue(0)) != '100%'
      message: the budget never lets a pod be evicted
