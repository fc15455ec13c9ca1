apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: write-gitops}
spec:
  severity: high
  description: >-
    Argo CD and Flux apply what these objects point at with their own rights, which are usually those of cluster-admin.
  remediation: Leave this to the controllers, or confine each tenant with an Argo CD project or a Flux service account.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:generic-garbage-collector',
          'system:controller:storage-version-migrator-controller']) ? []
        : rbac.rights(object, ['create', 'update', 'patch'],
          ['applications.argoproj.io', 'applicationsets.argoproj.io', 'appprojects.argoproj.io',
            'kustomizations.kustomize.toolkit.fluxcd.io', 'helmreleases.helm.toolkit.fluxcd.io']
          + ['buckets', 'gitrepositories', 'helmcharts', 'helmrepositories', 'ocirepositories']
            .map(source, source + '.source.toolkit.fluxcd.io'))
  rules:
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role'
      messageExpression: |
        'the role can choose what Argo CD or Flux applies ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: medium
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole'
      messageExpression: |
        'the role can choose what Argo CD or Flux applies from its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
