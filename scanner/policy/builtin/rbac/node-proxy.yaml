apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: node-proxy}
spec:
  severity: high
  description: nodes/proxy reaches the kubelet's API, which runs commands in any pod past admission and audit logs.
  remediation: For monitoring, grant nodes/metrics and nodes/stats instead.
  controls: ["cis:5.1.10", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['create', 'get', '*'])
            && r.resources.exists(x, x in ['nodes/proxy', '*/proxy', '*'])))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['system:controller:generic-garbage-collector', 'system:controller:namespace-controller',
          'system:controller:storage-version-migrator-controller', 'system:kubelet-api-admin'])
  rules:
    - name: rules
      expression: |
        !variables.granted
      message: the role can use nodes/proxy
