apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: escalate-or-bind}
spec:
  severity: critical
  description: escalate and bind let their holder grant itself rights that it does not have.
  remediation: Remove the verbs, or limit bind to harmless roles with resourceNames.
  controls: ["cis:5.1.8", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # A name is no limit on escalate if it is the role's own, or empty, which matches a request to create a role.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['rbac.authorization.k8s.io', '*'])
            && r.verbs.exists(v, v in ['escalate', 'bind', '*'])
            && r.resources.exists(x, x in ['clusterroles', 'roles', '*'])
            && (!has(r.resourceNames) || 'cluster-admin' in r.resourceNames
              || r.verbs.exists(v, v in ['escalate', '*']) && ('' in r.resourceNames
                || object.metadata.?name.orValue('') in r.resourceNames
                  && r.resources.exists(x, x in [object.kind == 'Role' ? 'roles' : 'clusterroles', '*'])))))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in ['system:controller:clusterrole-aggregation-controller'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: |
        !variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
      message: the role can escalate or bind any role
    - name: namespaced
      severity: high
      expression: object.kind == 'ClusterRole' || !variables.granted || request.namespace == 'kube-system'
      message: the role can escalate or bind any role in its namespace
    # Within an ordinary namespace, this is how Kubernetes means access to be delegated.
    - name: admin-or-edit
      severity: high
      remediation: Grant this with a Role in each namespace that needs it, other than kube-system.
      expression: |
        variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
        || !has(object.rules) || object.rules == null || !object.rules.exists(r, has(r.resourceNames)
          && r.resourceNames.exists(name, name in ['admin', 'edit'])
          && r.apiGroups.exists(g, g in ['rbac.authorization.k8s.io', '*'])
          && r.verbs.exists(v, v in ['bind', '*']) && r.resources.exists(x, x in ['clusterroles', '*']))
      message: the role can bind admin or edit, which in kube-system leads to cluster-admin
