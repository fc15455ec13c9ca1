apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: everyone-access}
spec:
  severity: high
  description: Every pod gets this role, and on some clouds so does anyone with an account there.
  remediation: Bind the groups or service accounts that need the role.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    - name: subjects
      expression: |
        object.?subjects.orValue([]).filter(s, s.kind == 'Group'
          && s.name in ['system:authenticated', 'system:serviceaccounts'])
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: |
        object.roleRef.kind == 'ClusterRole'
          && object.roleRef.name in ['system:basic-user', 'system:cluster-trust-bundle-discovery', 'system:discovery',
          'system:public-info-viewer', 'system:service-account-issuer-discovery']
        || size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' has the role ' + object.roleRef.name
      itemsExpression: variables.names
