apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: approve-certificates}
spec:
  severity: high
  description: Approving certificate requests, together with a right on their signer, mints credentials for any user.
  remediation: Remove certificatesigningrequests/approval.
  controls: ["cis:5.1.11", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['certificates.k8s.io', '*']) && r.verbs.exists(v, v in ['patch', 'update', '*'])
            && r.resources.exists(x, x in ['certificatesigningrequests/approval', '*/approval', '*'])
              && !has(r.resourceNames)))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['system:controller:certificate-controller', 'system:controller:generic-garbage-collector',
          'system:controller:storage-version-migrator-controller'])
  rules:
    - name: rules
      expression: |
        !variables.granted
      message: the role can approve certificate signing requests
