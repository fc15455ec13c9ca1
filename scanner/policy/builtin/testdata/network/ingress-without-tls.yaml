apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: covered, labels: {expect: pass}}
spec:
  tls: [{hosts: [a.example.com]}]
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: wildcard-certificate, labels: {expect: pass}}
spec:
  tls: [{hosts: ["*.example.com"]}]
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: any-host, labels: {expect: pass}}
spec:
  tls: [{secretName: web}]
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: at-the-balancer, annotations: {alb.ingress.kubernetes.io/certificate-arn: arn}, labels: {expect: pass}}
spec:
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: none, labels: {expect: fail}, annotations: {items: "any host"}}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: one-missed, labels: {expect: fail}, annotations: {items: "a.b.example.com"}}
spec:
  tls: [{hosts: ["*.example.com"]}]
  rules: [{host: a.example.com}, {host: a.b.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: router-on, annotations: {traefik.ingress.kubernetes.io/router.tls: "true"}, labels: {expect: pass}}
spec:
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: router-off, annotations: {items: "a.example.com", traefik.ingress.kubernetes.io/router.tls: "false"}, labels: {expect: fail}}
spec:
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: passthrough-off, annotations: {items: "a.example.com", nginx.ingress.kubernetes.io/ssl-passthrough: "false"}, labels: {expect: fail}}
spec:
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: certificate-without-listener, labels: {expect: fail}, annotations: {alb.ingress.kubernetes.io/certificate-arn: arn, alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}]'}}
spec: {ingressClassName: alb, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: discovered-certificate, labels: {expect: pass}, annotations: {alb.ingress.kubernetes.io/listen-ports: '[{"HTTPS": 443}]'}}
spec: {ingressClassName: alb, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: redirect-to-nowhere, labels: {expect: fail}, annotations: {alb.ingress.kubernetes.io/ssl-redirect: "443"}}
spec: {ingressClassName: alb, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: secret-on-alb, labels: {expect: fail}}
spec: {ingressClassName: alb, tls: [{secretName: web}], rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: another-controllers, labels: {expect: fail}, annotations: {alb.ingress.kubernetes.io/certificate-arn: arn}}
spec: {ingressClassName: nginx, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec: {controller: ingress.k8s.aws/alb, parameters: {apiGroup: elbv2.k8s.aws, kind: IngressClassParams, name: edge}}
---
apiVersion: elbv2.k8s.aws/v1beta1
kind: IngressClassParams
metadata: {name: edge}
spec: {certificateArn: [arn]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: from-its-class, labels: {expect: pass}}
spec: {ingressClassName: edge, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: redirects-its-group, labels: {expect: pass}, annotations: {alb.ingress.kubernetes.io/group.name: shop, alb.ingress.kubernetes.io/ssl-redirect: "443", alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'}}
spec: {ingressClassName: alb, rules: [{host: a.example.com}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: in-that-group, labels: {expect: pass}, annotations: {alb.ingress.kubernetes.io/group.name: shop}}
spec: {ingressClassName: alb, rules: [{host: a.example.com}]}
