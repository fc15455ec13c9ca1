apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: cluster-admin-binding}
spec:
  severity: critical
  description: cluster-admin can do anything, anywhere in the cluster.
  remediation: Bind a role with only the rights that are needed, in the namespaces that need them.
  controls: ["cis:5.1.1", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding]}
  variables:
    # system:masters has every right with or without a binding.
    - name: subjects
      expression: object.?subjects.orValue([]).filter(s, !(s.kind == 'Group' && s.name == 'system:masters'))
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: |
        object.roleRef.name != 'cluster-admin'
        || size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' is cluster-admin'
      itemsExpression: variables.names
