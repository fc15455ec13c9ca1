apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: powerful-workload}
spec:
  severity: high
  description: A flaw in this workload hands over a token that can take the whole cluster.
  remediation: Narrow the account's roles to the namespaces that it manages, or accept the risk with an exception.
  controls: ["cis:5.1.1", "cis:5.1.2", "nsa:rbac-least-privilege"]
  match:
    category: workloads
  variables:
    - name: account
      expression: |
        podSpec.?serviceAccountName.orValue('') == '' ? 'default' : string(podSpec.serviceAccountName)
    # The cluster-wide roles of the account, or of its groups, that can read any Secret or gain further rights.
    - name: roles
      expression: |
        rbac.clusterRoles(request.namespace, variables.account, [
          'get secrets', 'list secrets', 'watch secrets', 'patch secrets', 'deletecollection secrets',
          'impersonate users', 'impersonate groups', 'impersonate serviceaccounts',
          'bind clusterroles.rbac.authorization.k8s.io', 'escalate clusterroles.rbac.authorization.k8s.io',
          'bind roles.rbac.authorization.k8s.io', 'escalate roles.rbac.authorization.k8s.io'])
  rules:
    - name: account
      expression: size(variables.roles) == 0
      messageExpression: |
        'its service account ' + variables.account + ' has the ClusterRole ' + variables.roles.join(', ')
          + ' in every namespace'
      itemsExpression: variables.roles.map(name, 'ClusterRole ' + name)
