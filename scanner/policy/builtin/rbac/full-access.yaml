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
    # An empty selector gathers every ClusterRole, cluster-admin among them. A file does not hold those rules yet.
    - name: granted
      expression: |
        (has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources)
            && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups && !has(r.resourceNames))
          || object.?aggregationRule.?clusterRoleSelectors.orValue([]).exists(s,
            size(s.?matchLabels.orValue({})) + size(s.?matchExpressions.orValue([])) == 0))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in ['cluster-admin'])
  rules:
    - name: cluster-wide
      expression: object.kind == 'Role' || !variables.granted
      message: the role allows every verb on every resource
    - name: namespaced
      severity: high
      expression: object.kind == 'ClusterRole' || !variables.granted
      message: the role allows every verb on every resource in its namespace
