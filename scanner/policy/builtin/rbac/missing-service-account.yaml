apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: missing-service-account}
spec:
  severity: medium
  description: Whoever creates a service account of that name, or its namespace, inherits the role.
  remediation: Remove the subject, or delete the binding.
  controls: ["nsa:rbac-least-privilege"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    # The accounts in Kubernetes' default bindings are made when a controller first runs.
    - name: subjects
      expression: |
        object.?subjects.orValue([]).filter(s, s.kind == 'ServiceAccount'
          && !(s.?namespace.orValue('') == 'kube-system'
            && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults')
          && (object.kind == 'RoleBinding' && s.?namespace.orValue(request.namespace) == request.namespace
            ? lookup.get('serviceaccounts', request.namespace, s.name) : lookup.get('serviceaccounts', s.namespace,
              s.name)) == null)
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: reference
      expression: size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' does not exist'
      itemsExpression: variables.names
