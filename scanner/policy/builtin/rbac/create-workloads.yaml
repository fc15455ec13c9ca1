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
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['create', '*'])
            && r.resources.exists(x, x in ['pods', '*'])
          || r.apiGroups.exists(g, g in ['', 'apps', 'batch', '*'])
            && r.verbs.exists(v, v in ['create', 'patch', 'update', '*'])
            && r.resources.exists(x, x in ['cronjobs', 'daemonsets', 'deployments', 'jobs', 'replicasets',
              'replicationcontrollers', 'statefulsets', '*'])
            && !has(r.resourceNames)))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['admin', 'edit', 'system:aggregate-to-edit', 'system:controller:cronjob-controller',
          'system:controller:daemon-set-controller', 'system:controller:deployment-controller',
          'system:controller:generic-garbage-collector', 'system:controller:job-controller',
          'system:controller:persistent-volume-binder', 'system:controller:replicaset-controller',
          'system:controller:replication-controller', 'system:controller:statefulset-controller',
          'system:controller:storage-version-migrator-controller', 'system:node'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: |
        !variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
      message: the role can create or change workloads
    - name: namespaced
      severity: low
      expression: object.kind == 'ClusterRole' || !variables.granted || request.namespace == 'kube-system'
      message: the role can create or change workloads in its namespace
