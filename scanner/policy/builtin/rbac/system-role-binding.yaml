apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: system-role-binding}
spec:
  severity: high
  description: The roles of Kubernetes' own components are powerful, and meant for those components alone.
  remediation: Remove the subject, and give it a role of its own with only what it needs.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding, RoleBinding]}
  variables:
    # Each role's own subject is named after it. Add-ons rightly bind the scheduler's and the proxy's roles, so for
    # those only a change to the default binding counts. The kubelet's API is for the API server, whose user each
    # installer names in its own way.
    - name: subjects
      expression: |
        object.?subjects.orValue([]).filter(s,
          object.roleRef.name == 'system:kubelet-api-admin' ? s.kind != 'User' || !(s.name in
            ['apiserver-kubelet-client', 'kube-apiserver', 'kube-apiserver-kubelet-client', 'kubelet-api', 'kubernetes',
              'system:apiserver', 'system:kube-apiserver'])
          : s.kind == 'ServiceAccount' ? s.?namespace.orValue('') != 'kube-system'
            || !(object.roleRef.name in ['system:controller:' + s.name, 'system:' + s.name])
          : s.name != {'system:node-proxier': 'system:kube-proxy',
            'system:volume-scheduler': 'system:kube-scheduler'}[?object.roleRef.name]
            .orValue(object.roleRef.name))
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: |
        !(object.roleRef.name.startsWith('system:controller:')
          || object.roleRef.name in ['system:kube-controller-manager', 'system:node']
          || object.kind == 'ClusterRoleBinding' && object.roleRef.name == 'system:kubelet-api-admin'
          || object.kind == 'ClusterRoleBinding' && object.metadata.name == object.roleRef.name && object.roleRef.name in
            ['system:kube-dns', 'system:kube-scheduler', 'system:monitoring', 'system:node-proxier',
              'system:volume-scheduler'])
        || size(variables.subjects) == 0
      messageExpression: |
        variables.names.join(', ') + ' has the role ' + object.roleRef.name
      itemsExpression: variables.names
