apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: default-account-binding}
spec:
  severity: medium
  description: A role bound to a default service account goes to every pod there that names no account.
  remediation: Give the workload a service account of its own, and bind that.
  controls: ["cis:5.1.5", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    - name: subjects
      expression: object.?subjects.orValue([]).filter(s, s.kind == 'ServiceAccount' && s.name == 'default')
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' has the role ' + object.roleRef.name
      itemsExpression: variables.names
