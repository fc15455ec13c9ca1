apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: service-selects-nothing}
spec:
  revision: 1
  severity: low
  description: >-
    A Service that selects nothing is broken or forgotten, and any pod with the right labels can take its traffic.
  remediation: Correct the selector, or delete the Service.
  controls: ["nsa:remove-unused-components"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Service]}
  variables:
    - name: selector
      expression: object.spec.?selector.orValue({})
  rules:
    # A workload that has no pod right now still counts.
    - name: selector
      expression: |
        size(variables.selector) == 0 || object.spec.?type.orValue('') == 'ExternalName'
        || workloads.anySelected(variables.selector)
      message: its selector matches no pod and no workload
