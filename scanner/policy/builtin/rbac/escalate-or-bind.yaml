apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: escalate-or-bind}
spec:
  severity: critical
  description: escalate and bind let their holder grant itself rights that it does not have.
  remediation: Remove the verbs, or limit bind to harmless roles with resourceNames.
  controls: ["cis:5.1.8", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    - name: roles
      expression: "['clusterroles.rbac.authorization.k8s.io', 'roles.rbac.authorization.k8s.io']"
    - name: onAny
      expression: rbac.rights(object, ['bind', 'escalate'], variables.roles)
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # A name is no limit on escalate if it is the role's own, or empty, which matches a request to create a role.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:clusterrole-aggregation-controller']) ? []
        : size(variables.onAny) > 0 ? variables.onAny
        : rbac.rights(object, ['bind'], ['clusterroles.rbac.authorization.k8s.io'], 'cluster-admin')
          + rbac.rights(object, ['escalate'], variables.roles, '')
          + rbac.rights(object, ['escalate'], [variables.roles[object.kind == 'Role' ? 1 : 0]],
            object.metadata.?name.orValue(''))
    - name: named
      expression: |
        size(variables.onAny) + size(variables.rights) > 0 ? []
        : ['admin', 'edit'].map(name, rbac.rights(object, ['bind'], [variables.roles[0]], name)).flatten()
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can escalate or bind any role ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: high
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can escalate or bind any role in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    # Within an ordinary namespace, this is how Kubernetes means access to be delegated.
    - name: admin-or-edit
      severity: high
      remediation: Grant this with a Role in each namespace that needs it, other than kube-system.
      expression: size(variables.named) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can bind admin or edit, which in kube-system leads to cluster-admin ' + rbac.explain(object,
          variables.named)
      itemsExpression: variables.named + rbac.holders(object)
