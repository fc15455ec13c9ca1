apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: change-admission}
spec:
  severity: high
  description: >-
    Whoever controls admission can turn the cluster's policies off, and read or rewrite every object on its way in.
  remediation: Name the component's own configuration in resourceNames.
  controls: ["cis:5.1.12", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['create', 'update', 'patch', 'delete', 'deletecollection'],
          ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations', 'mutatingadmissionpolicies',
            'mutatingadmissionpolicybindings', 'validatingadmissionpolicies', 'validatingadmissionpolicybindings']
            .map(resource, resource + '.admissionregistration.k8s.io'))
  rules:
    - name: rules
      expression: size(variables.rights) == 0
      messageExpression: |
        'the role can change any admission webhook or policy ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
