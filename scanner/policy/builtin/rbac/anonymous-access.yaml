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
    # kubeadm publishes one ConfigMap for nodes that join. Its binding is reported once the role allows anything more.
    - name: clusterInfo
      expression: |
        object.roleRef.kind == 'Role' && object.roleRef.name == 'kubeadm:bootstrap-signer-clusterinfo'
        && request.namespace == 'kube-public'
        && cel.bind(role, lookup.get('roles.rbac.authorization.k8s.io', object.metadata.namespace, object.roleRef.name),
          role == null || !has(role.rules) || role.rules == null || role.rules.all(r, r.verbs == ['get']
            && r.?resources.orValue([]) == ['configmaps'] && r.?resourceNames.orValue([]) == ['cluster-info']))
    - name: names
      expression: |
        variables.subjects.map(s, s.kind + ' ' + (has(s.namespace) ? s.namespace + '/' : '') + s.name)
  rules:
    - name: subjects
      expression: |
        object.roleRef.kind == 'ClusterRole' && object.roleRef.name == 'system:public-info-viewer'
        || size(variables.subjects) == 0 || variables.clusterInfo
      messageExpression: |
        variables.names.join(', ') + ' has the role ' + object.roleRef.name
      itemsExpression: variables.names
