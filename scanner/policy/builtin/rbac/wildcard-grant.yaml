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
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:disruption-controller',
          'system:controller:generic-garbage-collector', 'system:controller:horizontal-pod-autoscaler',
          'system:controller:namespace-controller', 'system:controller:resourcequota-controller',
          'system:controller:storage-version-migrator-controller', 'system:kube-controller-manager',
          'system:kubelet-api-admin']) ? []
        : rbac.rulesOf(object).filter(r, size(r.resources) > 0 && ('*' in r.verbs || '*' in r.apiGroups
            || '*' in r.resources && ('' in r.apiGroups || r.verbs.exists(v, !(v in ['get', 'list', 'watch'])))))
          .map(r, r.verbs.join(',') + ' ' + r.resources.join(',') + (r.apiGroups == [''] ? '' : '.' +
            r.apiGroups.join(',')))
  rules:
    - name: rules
      expression: size(variables.rights) == 0
      messageExpression: |
        'a rule has * among its groups, resources or verbs ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
