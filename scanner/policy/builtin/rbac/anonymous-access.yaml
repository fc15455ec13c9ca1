apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: anonymous-access}
spec:
  severity: critical
  description: Whoever can reach the API server gets this role, with no credential at all.
  remediation: Remove system:anonymous and system:unauthenticated from the subjects.
  controls: ["nsa:anonymous-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    - name: subjects
      expression: object.?subjects.orValue([]).filter(s, s.name in ['system:anonymous', 'system:unauthenticated'])
  rules:
    - name: subjects
      expression: |
        object.roleRef.kind == 'ClusterRole' && object.roleRef.name == 'system:public-info-viewer'
        || size(variables.subjects) == 0
      messageExpression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name).join(', ')
        + ' has the role ' + object.roleRef.name
