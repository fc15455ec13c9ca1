apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: cluster-wide-edit}
spec:
  severity: high
  description: >-
    admin or edit in every namespace, or in kube-system, can read the Secrets there and act as the controllers' service
    accounts, which leads to cluster-admin.
  remediation: Use a RoleBinding in each namespace that needs it, and a narrower role in kube-system.
  controls: ["cis:5.1.2", "cis:5.1.4", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    - name: subjects
      expression: object.?subjects.orValue([])
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: |
        !(object.roleRef.name in ['admin', 'edit', 'system:aggregate-to-admin', 'system:aggregate-to-edit'])
        || object.kind == 'RoleBinding' && (object.roleRef.kind == 'Role' || request.namespace != 'kube-system')
        || size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' has the role ' + object.roleRef.name
        + (object.kind == 'RoleBinding' ? ' in kube-system' : ' in every namespace')
      itemsExpression: variables.names
