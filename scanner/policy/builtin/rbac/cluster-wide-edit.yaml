apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: cluster-wide-edit}
spec:
  severity: high
  description: >-
    admin or edit in every namespace can read all Secrets and act as any service account, which leads to
    cluster-admin.
  remediation: Use a RoleBinding in each namespace that needs it.
  controls: ["cis:5.1.2", "cis:5.1.4", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding]}
  variables:
    - name: subjects
      expression: object.?subjects.orValue([])
  rules:
    - name: subjects
      expression: |
        !(object.roleRef.name in ['admin', 'edit', 'system:aggregate-to-admin', 'system:aggregate-to-edit'])
        || size(variables.subjects) == 0
      messageExpression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name).join(', ')
        + ' has the role ' + object.roleRef.name + ' in every namespace'
