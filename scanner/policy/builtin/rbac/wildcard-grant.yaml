apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: wildcard-grant}
spec:
  severity: medium
  description: A wildcard also grants the verbs and resources that nobody thought of, and those added later.
  remediation: List the groups, resources and verbs that are needed.
  controls: ["cis:5.1.3", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          '*' in r.verbs || '*' in r.apiGroups
          || '*' in r.resources && ('' in r.apiGroups || r.verbs.exists(v, !(v in ['get', 'list', 'watch'])))))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['system:controller:disruption-controller', 'system:controller:generic-garbage-collector',
          'system:controller:horizontal-pod-autoscaler', 'system:controller:namespace-controller',
          'system:controller:resourcequota-controller', 'system:controller:storage-version-migrator-controller',
          'system:kube-controller-manager', 'system:kubelet-api-admin'])
  rules:
    - name: rules
      expression: |
        !variables.granted
      message: a rule has * among its groups, resources or verbs
