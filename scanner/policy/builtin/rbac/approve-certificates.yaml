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
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:certificate-controller',
          'system:controller:generic-garbage-collector', 'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['update', 'patch'], ['certificatesigningrequests.certificates.k8s.io/approval'])
    # An approval counts only with a right on a signer that the API server trusts, from this role or from another.
    - name: hasSigner
      expression: |
        ['kubernetes.io/kube-apiserver-client', 'kubernetes.io/kube-apiserver-client-kubelet', 'kubernetes.io/*'].exists(signer,
          size(rbac.rights(object, ['approve'], ['signers.certificates.k8s.io'], signer)) > 0
          || cel.bind(approvers, rbac.whoCan('approve', 'signers.certificates.k8s.io', '', signer),
            rbac.holders(object).exists(holder, holder in approvers || 'Group system:authenticated' in approvers)))
  rules:
    - name: rules
      expression: size(variables.rights) == 0 || !variables.hasSigner
      messageExpression: |
        'the role can approve certificate signing requests ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
