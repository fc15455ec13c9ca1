apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: change-policies}
spec:
  severity: high
  description: >-
    Whoever changes or deletes a policy, or writes an exception to one, decides what is refused and what is reported.
  remediation: Leave this to the policy engine and to those who answer for the policies.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    - name: exceptions
      expression: |
        ['policyexceptions.kyverno.io', 'policyexceptions.policies.kyverno.io', 'configs.config.gatekeeper.sh']
        + (object.kind == 'Role' ? [] : ['auditexceptions.kubeassay.io'])
    # Each Gatekeeper template makes a resource of its own.
    - name: policies
      expression: |
        ['auditpolicies.kubeassay.io', 'clusterpolicies.kyverno.io', 'validatingpolicies.policies.kyverno.io',
          'mutatingpolicies.policies.kyverno.io', 'imagevalidatingpolicies.policies.kyverno.io',
          'constrainttemplates.templates.gatekeeper.sh']
        + rbac.rulesOf(object).filter(rule, 'constraints.gatekeeper.sh' in rule.apiGroups).map(rule,
          rule.resources).flatten()
          .filter(resource, !resource.contains('/')).map(resource, resource + '.constraints.gatekeeper.sh')
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # Kubernetes' own admission policies are left to change-admission.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['create', 'update', 'patch'], variables.exceptions)
          + (object.kind == 'Role' ? [] : rbac.rights(object, ['update', 'patch', 'delete', 'deletecollection'],
            variables.policies))
  rules:
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role'
      messageExpression: |
        'the role can change policies or their exceptions ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole'
      messageExpression: |
        'the role can write exceptions to policies in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
