apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: write-secrets}
spec:
  severity: high
  description: >-
    Whoever writes Secrets can swap the credentials and certificates that others trust, and in kube-system can make a
      token that lets a node join.
  remediation: Name the Secrets in resourceNames, or grant this only in the namespaces that need it.
  controls: ["cis:5.1.2", "nsa:secrets-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # patch is left to read-secrets.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit',
          'system:controller:generic-garbage-collector', 'system:controller:storage-version-migrator-controller',
          'system:kube-controller-manager']) ? []
        : rbac.rights(object, ['create', 'update'], ['secrets'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can create or replace any Secret ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: low
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can create or replace any Secret in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
