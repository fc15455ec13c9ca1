apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: namespace-cluster-admin}
spec:
  severity: medium
  description: cluster-admin in a namespace can also lift the namespace's quotas and its Pod Security level.
  remediation: Bind the role admin or edit instead.
  controls: ["cis:5.1.1", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [RoleBinding]}
  variables:
    - name: subjects
      expression: object.?subjects.orValue([])
  rules:
    - name: subjects
      expression: |
        object.roleRef.kind != 'ClusterRole' || object.roleRef.name != 'cluster-admin'
        || size(variables.subjects) == 0
      messageExpression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name).join(', ')
        + ' is cluster-admin in this namespace'
