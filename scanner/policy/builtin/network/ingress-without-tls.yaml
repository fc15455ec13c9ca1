apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: ingress-without-tls}
spec:
  revision: 1
  severity: medium
  description: Without TLS, passwords and sessions cross the network in clear.
  remediation: List each host under spec.tls. On AWS, give the load balancer an HTTPS listener instead.
  controls: ["nsa:encryption-in-transit"]
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
  variables:
    - name: hosts
      expression: network.hostsWithoutTLS(object)
  rules:
    - name: hosts
      expression: size(variables.hosts) == 0
      messageExpression: |
        'no TLS for ' + variables.hosts.join(', ')
      itemsExpression: variables.hosts
