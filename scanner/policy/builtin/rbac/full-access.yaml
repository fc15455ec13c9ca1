apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: full-access}
spec:
  severity: critical
  description: Every verb on every resource is cluster-admin by another name.
  remediation: List the groups, resources and verbs that are needed.
  controls: ["cis:5.1.2", "cis:5.1.3", "cis:5.1.4", "cis:5.1.8", "cis:5.1.9", "cis:5.1.10", "cis:5.1.11", "cis:5.1.12", "cis:5.1.13", "nsa:secrets-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    - name: rights
      expression: "rbac.allowsAll(object) && !rbac.isDefault(object, ['cluster-admin']) ? ['* *.*'] : []"
  rules:
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role'
      messageExpression: |
        'the role allows every verb on every resource ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: high
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole'
      messageExpression: |
        'the role allows every verb on every resource in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
