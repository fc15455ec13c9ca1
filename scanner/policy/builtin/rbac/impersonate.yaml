apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: impersonate}
spec:
  severity: high
  description: impersonate gives its holder the rights of whoever it names.
  remediation: Remove the verb, or name the users and accounts in resourceNames.
  controls: ["cis:5.1.8", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit']) ? []
        : rbac.rights(object, ['impersonate'], ['serviceaccounts'])
          + (object.kind == 'Role' ? [] : rbac.rights(object, ['impersonate'], ['users', 'groups'])
            + rbac.rights(object, ['impersonate'], ['groups'], 'system:masters'))
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can impersonate others ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can impersonate others in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
