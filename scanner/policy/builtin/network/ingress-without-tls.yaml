apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: ingress-without-tls}
spec:
  severity: medium
  description: Without TLS, passwords and sessions cross the network in clear.
  remediation: List each host under spec.tls.
  controls: ["nsa:encryption-in-transit"]
  match:
    kinds:
      - {apiGroups: [networking.k8s.io], kinds: [Ingress]}
  variables:
    - name: hosts
      expression: |
        object.spec.?rules.orValue([{}]).map(r, r.?host.orValue('any host')).filter(host,
          !object.spec.?tls.orValue([]).exists(tls,
          !has(tls.hosts) || host in tls.hosts || host.contains('.')
            && '*' + host.substring(host.indexOf('.')) in tls.hosts))
  rules:
    # These annotations set TLS up in other ways, unless they are switched off.
    - name: hosts
      expression: |
        size(variables.hosts) == 0 || object.metadata.?annotations.orValue({}).exists(key, key in [
          'alb.ingress.kubernetes.io/certificate-arn', 'alb.ingress.kubernetes.io/ssl-redirect',
            'appgw.ingress.kubernetes.io/appgw-ssl-certificate',
          'ingress.gcp.kubernetes.io/pre-shared-cert', 'networking.gke.io/managed-certificates',
            'nginx.ingress.kubernetes.io/ssl-passthrough',
          'route.openshift.io/termination', 'traefik.ingress.kubernetes.io/router.tls']
          && !(object.metadata.annotations[key].lowerAscii() in ['', 'false']))
      messageExpression: |
        'no TLS for ' + variables.hosts.join(', ')
      itemsExpression: variables.hosts
