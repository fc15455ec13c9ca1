apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: read-secrets}
spec:
  severity: high
  description: Reading any Secret yields passwords and tokens; list, watch and patch return their values too.
  remediation: Name the Secrets in resourceNames, or grant this only in the namespaces that need it.
  controls: ["cis:5.1.2", "nsa:secrets-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # The replies to patch and deletecollection hold the Secrets too.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit',
          'system:controller:generic-garbage-collector', 'system:controller:namespace-controller',
          'system:controller:resourcequota-controller', 'system:controller:storage-version-migrator-controller',
          'system:kube-controller-manager', 'system:node', 'kube-system/system:controller:bootstrap-signer',
          'kube-system/system:controller:token-cleaner',
          'system:controller:legacy-service-account-token-cleaner']) ? []
        : rbac.rights(object, ['get', 'list', 'watch', 'patch', 'deletecollection'], ['secrets'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can read every Secret ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can read every Secret in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
