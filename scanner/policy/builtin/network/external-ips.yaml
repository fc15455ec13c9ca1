apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: external-ips}
spec:
  severity: high
  description: externalIPs takes the cluster's traffic to any address that it names (CVE-2020-8554).
  remediation: Use a Service of type LoadBalancer, and turn on the admission plug-in DenyServiceExternalIPs.
  match:
    kinds:
      - {apiGroups: [""], kinds: [Service]}
  rules:
    - name: spec
      expression: size(object.spec.?externalIPs.orValue([])) == 0
      messageExpression: |
        'the Service claims ' + object.spec.externalIPs.join(', ')
      itemsExpression: object.spec.externalIPs
