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
  rules:
    - name: hosts
      expression: object.spec.?rules.orValue([]).all(r, r.?host.orValue('') != '' && !r.host.startsWith('*'))
      message: a rule has a wildcard host, or none
