apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: gateway-without-tls}
spec:
  severity: medium
  description: Through an HTTP listener, passwords and sessions cross the network in clear.
  remediation: Use the protocol HTTPS, and attach only a route that redirects to it to the HTTP listener.
  controls: ["nsa:encryption-in-transit"]
  match:
    kinds:
      - {apiGroups: [gateway.networking.k8s.io], kinds: [Gateway, ListenerSet]}
  variables:
    - name: listeners
      expression: network.listenersWithoutTLS(object)
  rules:
    - name: listeners
      expression: size(variables.listeners) == 0
      messageExpression: |
        'no TLS on listener ' + variables.listeners.join(', ')
      itemsExpression: variables.listeners
