apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: create-workloads}
spec:
  severity: high
  description: Whoever creates or changes a workload can mount any Secret and use any service account of its namespace.
  remediation: Grant this only to deployers and operators, in the namespaces that they manage.
  controls: ["cis:5.1.4", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    # The template of a Job cannot be changed.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['admin', 'edit', 'system:aggregate-to-edit',
          'system:controller:cronjob-controller', 'system:controller:daemon-set-controller',
          'system:controller:deployment-controller', 'system:controller:generic-garbage-collector',
          'system:controller:job-controller', 'system:controller:persistent-volume-binder',
          'system:controller:replicaset-controller', 'system:controller:replication-controller',
          'system:controller:statefulset-controller', 'system:controller:storage-version-migrator-controller',
          'system:node']) ? []
        : rbac.rights(object, ['create'], ['pods', 'jobs.batch'])
          + rbac.rights(object, ['create', 'update', 'patch'], ['cronjobs.batch', 'daemonsets.apps', 'deployments.apps',
            'replicasets.apps', 'replicationcontrollers', 'statefulsets.apps'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: size(variables.rights) == 0 || object.kind == 'Role' && request.namespace != 'kube-system'
      messageExpression: |
        'the role can create or change workloads ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
    - name: namespaced
      severity: low
      expression: size(variables.rights) == 0 || object.kind == 'ClusterRole' || request.namespace == 'kube-system'
      messageExpression: |
        'the role can create or change workloads in its namespace ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
