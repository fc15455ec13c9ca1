apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: allow-all-egress}
spec:
  severity: low
  description: >-
    A rule that allows every destination lets an intruder reach other services and the cloud's metadata, and send data
    out.
  remediation: Name the peers in to, or at least the ports.
  controls: ["nsa:default-deny", "nsa:cloud-metadata"]
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [NetworkPolicy]}
  variables:
    - name: peers
      expression: |
        object.spec.?egress.orValue([]).filter(r, !has(r.ports)).map(r, !has(r.to) ? ['any destination']
          : r.to.filter(peer, has(peer.ipBlock) && peer.ipBlock.cidr.endsWith('/0') && !has(peer.ipBlock.except))
            .map(peer, string(peer.ipBlock.cidr))).flatten()
  rules:
    - name: rules
      expression: |
        !('Egress' in object.spec.?policyTypes.orValue(['Egress'])) || size(variables.peers) == 0
      message: a rule allows every destination on every port
      itemsExpression: variables.peers
