apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: read-secrets}
spec:
  severity: high
  description: Reading any Secret yields passwords and tokens; list and watch return their values too.
  remediation: Name the Secrets in resourceNames, or grant this only in the namespaces that need it.
  controls: ["cis:5.1.2", "nsa:secrets-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # The empty name matches a request that names nothing, such as a list of all Secrets.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['get', 'list', 'watch', '*'])
            && r.resources.exists(x, x in ['secrets', '*'])
            && (!has(r.resourceNames) || '' in r.resourceNames && r.verbs.exists(v, v in ['list', 'watch', '*']))))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && (object.kind == 'ClusterRole' ? object.metadata.name in
          ['admin', 'edit', 'system:aggregate-to-edit', 'system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:resourcequota-controller',
          'system:controller:storage-version-migrator-controller', 'system:kube-controller-manager',
            'system:node'] : request.namespace == 'kube-system'
            && object.metadata.name in ['system:controller:bootstrap-signer', 'system:controller:token-cleaner']))
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: |
        !variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
      message: the role can read every Secret
    - name: namespaced
      severity: medium
      expression: object.kind == 'ClusterRole' || !variables.granted || request.namespace == 'kube-system'
      message: the role can read every Secret in its namespace
