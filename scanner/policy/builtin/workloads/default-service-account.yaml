apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: default-service-account}
spec:
  severity: low
  description: Pods that hold the default account's token all get whatever is granted for one of them.
  remediation: Set automountServiceAccountToken to false, or give the workload a service account of its own.
  caution: A program that calls the Kubernetes API will lose its access.
  controls: ["cis:5.1.5", "cis:5.1.6", "nsa:service-account-tokens"]
  match:
    category: workloads
  variables:
    # The pod's setting wins over the account's.
    - name: mounted
      expression: |
        has(podSpec.automountServiceAccountToken) ? podSpec.automountServiceAccountToken :
        cel.bind(account, lookup.get('serviceaccounts', request.namespace, 'default'),
          account == null || account.?automountServiceAccountToken.orValue(true))
  rules:
    # A static pod names no account and gets no token.
    - name: token
      expression: |
        !(podSpec.?serviceAccountName.orValue('') in ['', 'default']) || !variables.mounted
        || podTemplate.?metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()
      message: the pod gets the token of the service account default
      patchExpression: |
        [JSONPatch{op: 'add', path: podSpecPath + '/automountServiceAccountToken', value: false}]
