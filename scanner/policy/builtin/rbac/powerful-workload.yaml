apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: powerful-workload}
spec:
  severity: high
  description: A flaw in this workload hands over a token that can take the whole cluster.
  remediation: Narrow the account's roles to the namespaces that it manages, or accept the risk with an exception.
  controls: ["cis:5.1.1", "cis:5.1.2", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    - name: account
      expression: |
        podSpec.?serviceAccountName.orValue('') == '' ? 'default' : string(podSpec.serviceAccountName)
    # The cluster-wide roles of the account that can read any Secret or gain further rights.
    - name: roles
      expression: |
        [variables.account, 'system:serviceaccount:' + request.namespace + ':' + variables.account,
          'system:serviceaccounts:' + request.namespace]
          .map(name, lookup.where('clusterrolebindings.rbac.authorization.k8s.io', '', 'subjects[].name', name)
            .filter(b, b.subjects.exists(s, s.name == name
              && (name != variables.account || s.?namespace.orValue('') == request.namespace)))
            .map(b, b.roleRef.name)).flatten()
          .filter(name, name in ['cluster-admin', 'admin', 'edit']
            || cel.bind(role, lookup.get('clusterroles.rbac.authorization.k8s.io', '', name),
            role != null && has(role.rules) && role.rules != null
              && role.rules.exists(r, has(r.resources) && '' in r.?resourceNames.orValue(['']) && (
              !has(r.resourceNames) && r.verbs.exists(v, v in ['escalate', 'bind', 'impersonate'])
              || '*' in r.verbs && r.apiGroups.exists(g, g in ['rbac.authorization.k8s.io', '*'])
                && r.resources.exists(x, x in ['clusterroles', 'roles', '*'])
              || r.apiGroups.exists(g, g in ['', '*']) && r.resources.exists(x, x in ['secrets', '*'])
                && r.verbs.exists(v, v in ['list', 'watch', '*'] || v == 'get' && !has(r.resourceNames))))))
  rules:
    - name: account
      expression: size(variables.roles) == 0
      messageExpression: |
        'its service account ' + variables.account + ' has the ClusterRole ' + variables.roles.join(', ')
          + ' in every namespace'
