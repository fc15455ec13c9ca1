apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: node-proxy}
spec:
  severity: high
  description: nodes/proxy reaches the kubelet's API, which runs commands in any pod past admission and audit logs.
  remediation: For monitoring, grant nodes/metrics and nodes/stats instead.
  controls: ["cis:5.1.10", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    - name: onAny
      expression: rbac.rights(object, ['get', 'create'], ['nodes/proxy'])
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # One node is enough to matter, so a name is no limit.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:storage-version-migrator-controller',
          'system:kubelet-api-admin']) ? []
        : size(variables.onAny) > 0 ? variables.onAny
        : rbac.rulesOf(object).filter(rule, rule.resources.exists(r, r == '*' || r.endsWith('/proxy')))
          .map(rule, rule.resourceNames).flatten()
          .map(node, rbac.rights(object, ['get', 'create'], ['nodes/proxy'], node)).flatten()
  rules:
    - name: rules
      expression: size(variables.rights) == 0
      messageExpression: |
        'the role can reach the API of kubelets ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
