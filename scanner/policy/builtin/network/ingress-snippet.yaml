apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: ingress-snippet}
spec:
  severity: medium
  description: >-
    A snippet is raw configuration in a shared ingress-nginx controller, which can read every TLS Secret
    (CVE-2021-25742).
  remediation: Use the controller's own annotations, and set allow-snippet-annotations to false.
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
  variables:
    - name: keys
      expression: |
        object.metadata.?annotations.orValue({}).filter(key, key.startsWith('nginx.ingress.kubernetes.io/')
          && key.endsWith('-snippet'))
  rules:
    - name: annotations
      expression: size(variables.keys) == 0
      messageExpression: |
        'it has the annotation ' + variables.keys.sort().join(', ')
      itemsExpression: variables.keys
