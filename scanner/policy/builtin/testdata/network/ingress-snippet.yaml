apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: plain, annotations: {nginx.ingress.kubernetes.io/rewrite-target: /}, labels: {expect: pass}}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: snippet, annotations: {items: "nginx.ingress.kubernetes.io/server-snippet", nginx.ingress.kubernetes.io/server-snippet: "return 403;"}, labels: {expect: fail}}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}
