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
    category: workloads
  variables:
    - name: account
      expression: string(podSpec.?serviceAccountName.orValue(''))
    # The pod's setting wins over the account's.
    - name: mounted
      expression: |
        has(podSpec.automountServiceAccountToken) ? podSpec.automountServiceAccountToken :
        cel.bind(account, lookup.get('serviceaccounts', request.namespace, variables.account),
          account == null || account.?automountServiceAccountToken.orValue(true))
  rules:
    # default-service-account covers the default account.
    - name: token
      expression: |
        variables.account in ['', 'default'] || rbac.isBound(request.namespace, variables.account) || !variables.mounted
      messageExpression: |
        'the pod gets the token of the service account ' + variables.account + ', which no binding names'
      itemsExpression: |
        [variables.account]
      patchExpression: |
        [JSONPatch{op: 'add', path: podSpecPath + '/automountServiceAccountToken', value: false}]
