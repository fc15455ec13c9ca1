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
