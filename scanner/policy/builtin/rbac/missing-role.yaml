apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: missing-role}
spec:
  severity: medium
  description: A binding to a role that does not exist springs to life when someone creates a role of that name.
  remediation: Delete the binding, or create the role.
  controls: ["nsa:rbac-least-privilege"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  rules:
    - name: reference
      expression: |
        (object.roleRef.kind == 'Role'
          ? lookup.get('roles.rbac.authorization.k8s.io', request.namespace, object.roleRef.name)
          : lookup.get('clusterroles.rbac.authorization.k8s.io', '', object.roleRef.name)) != null
      messageExpression: |
        'there is no ' + object.roleRef.kind + ' ' + object.roleRef.name
      itemsExpression: |
        object.?subjects.orValue([]).map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
