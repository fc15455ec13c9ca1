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
  rules:
    - name: rules
      expression: |
        !('Egress' in object.spec.?policyTypes.orValue(['Egress'])) || !object.spec.?egress.orValue([]).exists(r,
          !has(r.ports) && (!has(r.to)
            || r.to.exists(peer, has(peer.ipBlock) && peer.ipBlock.cidr.endsWith('/0') && !has(peer.ipBlock.except))))
      message: a rule allows every destination on every port
