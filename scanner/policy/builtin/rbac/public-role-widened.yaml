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
  rules:
    - name: rules
      expression: |
        !has(object.rules) || object.rules == null || object.rules.all(r,
          r.?resources.orValue([]).all(x, x.startsWith('selfsubject') || x == 'clustertrustbundles'
            && r.verbs.all(v, v in ['get', 'list', 'watch']))
          && r.?nonResourceURLs.orValue([]).all(url,
            url.matches(r'^/(apis?|openapi|openid|\.well-known|healthz|livez|readyz|version)(/|$)')))
      message: the role allows more than discovery, health checks and asking about oneself
