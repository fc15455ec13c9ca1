apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: allow-all-egress}
spec:
  severity: low
  description: >-
    A rule that allows every destination lets an intruder reach other services and the cloud's metadata, and send data
    out.
  remediation: Name the destinations, or at least the ports.
  controls: ["nsa:default-deny", "nsa:cloud-metadata"]
  match:
    category: networkPolicies
  variables:
    - name: peers
      expression: openPeers(object, 'Egress')
  rules:
    - name: rules
      expression: size(variables.peers) == 0
      message: a rule allows every destination on every port
      itemsExpression: variables.peers
