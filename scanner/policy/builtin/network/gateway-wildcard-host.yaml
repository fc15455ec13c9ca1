apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: gateway-wildcard-host}
spec:
  severity: low
  description: >-
    A listener for any host, or for a wildcard, lets its routes claim hosts that nobody gave them. A route for a wildcard
    takes the traffic of every host that has no route of its own.
  remediation: Name each host.
  controls: ["nsa:namespaces"]
  match:
    kinds:
      - {apiGroups: [gateway.networking.k8s.io], kinds: [Gateway, ListenerSet, GRPCRoute, HTTPRoute, TLSRoute]}
  variables:
    # TCP and UDP have no hosts.
    - name: listeners
      expression: |
        object.?spec.?listeners.orValue([])
          .filter(l, l.protocol in ['HTTP', 'HTTPS', 'TLS'] && l.?hostname.orValue('*').startsWith('*'))
          .map(l, l.name + ': ' + l.?hostname.orValue('any host'))
    - name: hosts
      expression: object.?spec.?hostnames.orValue([]).filter(host, host.startsWith('*'))
  rules:
    - name: listeners
      expression: size(variables.listeners) == 0
      message: a listener has a wildcard host, or none
      itemsExpression: variables.listeners
    - name: routes
      severity: medium
      expression: size(variables.hosts) == 0
      message: the route has a wildcard host
      itemsExpression: variables.hosts
