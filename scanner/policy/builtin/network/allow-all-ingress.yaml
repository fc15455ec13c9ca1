apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: allow-all-ingress}
spec:
  severity: medium
  description: Policies add up, so one rule that admits everyone on every port undoes all others for its pods.
  remediation: Name the sources, or at least the ports.
  controls: ["nsa:network-policies", "nsa:default-deny"]
  match:
    category: networkPolicies
  variables:
    - name: peers
      expression: openPeers(object, 'Ingress')
  rules:
    - name: rules
      expression: size(variables.peers) == 0
      message: a rule admits everyone on every port
      itemsExpression: variables.peers
