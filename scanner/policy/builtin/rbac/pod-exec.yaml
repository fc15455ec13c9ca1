apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: pod-exec}
spec:
  severity: high
  description: >-
    A command run in another's pod has that pod's Secrets and token. The verb get is enough for it over a WebSocket.
  remediation: Remove pods/exec, pods/attach and pods/ephemeralcontainers, or grant them only for a time.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit',
          'system:controller:generic-garbage-collector', 'system:controller:namespace-controller',
          'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['create', 'get'], ['pods/exec', 'pods/attach'])
          + rbac.rights(object, ['update', 'patch'], ['pods/ephemeralcontainers'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can run commands in any pod ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can run commands in any pod in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
