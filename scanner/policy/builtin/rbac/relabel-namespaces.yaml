apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: relabel-namespaces}
spec:
  severity: high
  description: >-
    A namespace's labels set its Pod Security level, and choose the admission and network policies that apply to it.
  remediation: Leave this to those who make namespaces, and take it out of roles that are bound inside one.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # A Role grants this on its own Namespace, and the subresources take labels too.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['update', 'patch'], ['namespaces', 'namespaces/status', 'namespaces/finalize'])
          + (object.kind == 'ClusterRole' ? [] :
            rbac.rulesOf(object).exists(rule, request.namespace in rule.resourceNames)
            ? rbac.rights(object, ['update', 'patch'], ['namespaces', 'namespaces/status', 'namespaces/finalize'],
              request.namespace) : [])
  rules:
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role'
      messageExpression: |
        'the role can change the labels of any namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole'
      messageExpression: |
        'the role can change the labels of its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
