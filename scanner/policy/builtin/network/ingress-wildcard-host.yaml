apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: ingress-wildcard-host}
spec:
  severity: medium
  description: >-
    A rule for any host, or a wildcard, takes the traffic of other teams' hosts that have no rule of their own.
  remediation: Name each host.
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
  variables:
    - name: hosts
      expression: |
        object.spec.?rules.orValue([]).map(r, r.?host.orValue('')).filter(host, host == '' || host.startsWith('*'))
          .map(host, host == '' ? 'any host' : host)
  rules:
    - name: hosts
      expression: size(variables.hosts) == 0
      message: a rule has a wildcard host, or none
      itemsExpression: variables.hosts
