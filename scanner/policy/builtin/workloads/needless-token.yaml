apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: needless-token}
spec:
  severity: low
  description: A token for an account with no role serves only an intruder.
  remediation: Set automountServiceAccountToken to false, unless another service, such as Vault, checks this token.
  caution: A program that shows its token to another service will be refused.
  controls: ["cis:5.1.6", "nsa:service-account-tokens"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    - name: account
      expression: string(podSpec.?serviceAccountName.orValue(''))
    # The pod's setting wins over the account's.
    - name: mounted
      expression: |
        has(podSpec.automountServiceAccountToken) ? podSpec.automountServiceAccountToken :
        cel.bind(account, lookup.get('serviceaccounts', request.namespace, variables.account),
          account == null || account.?automountServiceAccountToken.orValue(true))
    # A binding can name an account as itself, as a user or through its namespace's group. Most lie in its own
    # namespace.
    - name: bound
      expression: |
        lookup.where('rolebindings.rbac.authorization.k8s.io', request.namespace, 'subjects[].name', variables.account)
          .exists(b, b.subjects.exists(s, s.name == variables.account
            && s.?namespace.orValue(request.namespace) == request.namespace))
        || [variables.account, 'system:serviceaccount:' + request.namespace + ':' + variables.account,
          'system:serviceaccounts:' + request.namespace]
          .exists(name, (lookup.where('clusterrolebindings.rbac.authorization.k8s.io', '', 'subjects[].name', name)
            + lookup.where('rolebindings.rbac.authorization.k8s.io', '', 'subjects[].name', name))
            .exists(b, b.subjects.exists(s, s.name == name
              && (name != variables.account || s.?namespace.orValue('') == request.namespace))))
  rules:
    # default-service-account covers the default account.
    - name: token
      expression: variables.account in ['', 'default'] || variables.bound || !variables.mounted
      messageExpression: |
        'the pod gets the token of the service account ' + variables.account + ', which no binding names'
      itemsExpression: |
        [variables.account]
      patchExpression: |
        [JSONPatch{op: 'add', path: podSpecPath + '/automountServiceAccountToken', value: false}]
