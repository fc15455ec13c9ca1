apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: allow-all-ingress}
spec:
  severity: medium
  description: Policies add up, so one rule that admits everyone on every port undoes all others for its pods.
  remediation: Name the peers in from, or at least the ports.
  controls: ["nsa:network-policies", "nsa:default-deny"]
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [NetworkPolicy]}
  variables:
    - name: peers
      expression: |
        object.spec.?ingress.orValue([]).filter(r, !has(r.ports)).map(r, !has(r.from) ? ['any source']
          : r.from.filter(peer,
              has(peer.ipBlock) ? peer.ipBlock.cidr.endsWith('/0') && !has(peer.ipBlock.except)
              : has(peer.namespaceSelector) && size(peer.namespaceSelector) == 0
                && size(peer.?podSelector.orValue({})) == 0)
            .map(peer, has(peer.ipBlock) ? string(peer.ipBlock.cidr) : 'any namespace')).flatten()
  rules:
    - name: rules
      expression: |
        !('Ingress' in object.spec.?policyTypes.orValue(['Ingress'])) || size(variables.peers) == 0
      message: a rule admits everyone on every port
      itemsExpression: variables.peers
