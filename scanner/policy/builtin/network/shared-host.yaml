apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: shared-host}
spec:
  severity: medium
  description: >-
    Where two namespaces claim one host, either can take the other's requests with a longer path, and gets its cookies.
  remediation: Give each namespace hosts of its own. Where sharing is meant, write an exception that lists the items.
  controls: ["nsa:namespaces"]
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
      - {apiGroups: [gateway.networking.k8s.io], kinds: [GRPCRoute, HTTPRoute, TLSRoute]}
      - {apiGroups: [route.openshift.io], kinds: [Route]}
  variables:
    - name: claims
      expression: network.rivalClaims(object)
  rules:
    - name: hosts
      expression: size(variables.claims) == 0
      messageExpression: |
        'another namespace claims its host too: ' + variables.claims.slice(0, [size(variables.claims), 5].min()).join(', ')
      itemsExpression: variables.claims
