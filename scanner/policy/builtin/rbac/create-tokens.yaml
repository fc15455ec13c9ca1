apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: create-tokens}
spec:
  severity: high
  description: Whoever can request a token for any service account has the rights of them all.
  remediation: Name the accounts in resourceNames.
  controls: ["cis:5.1.13", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit',
          'system:controller:storage-version-migrator-controller', 'system:kube-controller-manager', 'system:node']) ?
          []
        : rbac.rights(object, ['create'], ['serviceaccounts/token'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can create a token for any service account ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can create a token for any service account in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
