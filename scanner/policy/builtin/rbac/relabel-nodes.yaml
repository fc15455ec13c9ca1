apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: relabel-nodes}
spec:
  severity: medium
  description: >-
    A node's labels and taints decide which pods run on it, so whoever changes them can draw other pods, with their
      tokens, to a node.
  remediation: Leave this to the components that manage nodes.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:storage-version-migrator-controller', 'system:node', 'system:node-problem-detector',
          'system:controller:attachdetach-controller', 'system:controller:node-controller',
          'system:controller:route-controller', 'system:controller:ttl-controller']) ? []
        : rbac.rights(object, ['update', 'patch'], ['nodes', 'nodes/status'])
  rules:
    - name: rules
      expression: size(variables.rights) == 0
      messageExpression: |
        'the role can change the labels of any node ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
