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
      expression: |
        object.roleRef.kind != 'ClusterRole' || object.roleRef.name != 'cluster-admin' ? []
        : object.?subjects.orValue([]).map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: size(variables.subjects) == 0 || request.namespace == 'kube-system'
      messageExpression: variables.subjects.join(', ') + ' is cluster-admin in this namespace'
      itemsExpression: variables.subjects
    - name: kube-system
      severity: high
      description: kube-system holds the controllers' service accounts, so cluster-admin there reaches the whole cluster.
      remediation: Bind a role with only the rights that are needed.
      expression: size(variables.subjects) == 0 || request.namespace != 'kube-system'
      messageExpression: variables.subjects.join(', ') + ' is cluster-admin in kube-system'
      itemsExpression: variables.subjects
