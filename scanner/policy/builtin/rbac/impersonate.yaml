apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: impersonate}
spec:
  severity: high
  description: impersonate gives its holder the rights of whoever it names.
  remediation: Remove the verb, or name the users and accounts in resourceNames.
  controls: ["cis:5.1.8", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['impersonate', '*'])
            && r.resources.exists(x, x in ['serviceaccounts', '*']) && !has(r.resourceNames)
          || object.kind == 'ClusterRole' && r.apiGroups.exists(g, g in ['', '*'])
            && r.verbs.exists(v, v in ['impersonate', '*'])
            && r.resources.exists(x, x in ['users', 'groups', '*'])
              && (!has(r.resourceNames) || 'system:masters' in r.resourceNames)))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in ['admin', 'edit', 'system:aggregate-to-edit'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: |
        !variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
      message: the role can impersonate others
    - name: namespaced
      severity: medium
      expression: object.kind == 'ClusterRole' || !variables.granted || request.namespace == 'kube-system'
      message: the role can impersonate others in its namespace
