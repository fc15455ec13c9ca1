apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: public-role-widened}
spec:
  severity: high
  description: Kubernetes binds this role to everyone, so whatever is added to it is public.
  remediation: Remove the added rule, and put it in a role of its own.
  controls: ["nsa:anonymous-access", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
    name: {regex: "system:(basic-user|cluster-trust-bundle-discovery|discovery|public-info-viewer|service-account-issuer-discovery)"}
  variables:
    - name: added
      expression: |
        rbac.rulesOf(object).map(r,
          (r.resources.filter(x, !x.startsWith('selfsubject')
              && !(x == 'clustertrustbundles' && r.verbs.all(v, v in ['get', 'list', 'watch'])))
            + r.nonResourceURLs.filter(url, !url.matches(r'^/(apis?|openapi|openid|\.well-known|healthz|livez|readyz|version)(/|$)')))
          .map(x, r.verbs.join(',') + ' ' + x)).flatten()
  rules:
    - name: rules
      expression: size(variables.added) == 0
      messageExpression: |
        'the role allows more than discovery, health checks and asking about oneself ' + rbac.explain(object, variables.added)
      itemsExpression: variables.added
