apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: ingress-snippet}
spec:
  revision: 1
  severity: medium
  description: >-
    A snippet is raw configuration in a shared ingress-nginx controller, which can read every TLS Secret
    (CVE-2021-25742).
  remediation: Use the controller's own annotations, and set allow-snippet-annotations to false.
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
  variables:
    # Going through all annotations would read them all, and stored objects lack some.
    - name: keys
      expression: |
        cel.bind(given, object.metadata.?annotations, {
          ?'auth': given[?'nginx.ingress.kubernetes.io/auth-snippet'],
          ?'configuration': given[?'nginx.ingress.kubernetes.io/configuration-snippet'],
          ?'modsecurity': given[?'nginx.ingress.kubernetes.io/modsecurity-snippet'],
          ?'server': given[?'nginx.ingress.kubernetes.io/server-snippet'],
          ?'stream': given[?'nginx.ingress.kubernetes.io/stream-snippet']
        }).map(name, 'nginx.ingress.kubernetes.io/' + name + '-snippet')
  rules:
    - name: annotations
      expression: size(variables.keys) == 0
      messageExpression: |
        'it has the annotation ' + variables.keys.sort().join(', ')
      itemsExpression: variables.keys
