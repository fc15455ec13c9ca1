apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: named, labels: {expect: pass}}
spec:
  rules: [{host: a.example.com}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: wildcard, labels: {expect: fail}, annotations: {items: "*.example.com"}}
spec:
  rules: [{host: "*.example.com"}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: no-host, labels: {expect: fail}, annotations: {items: "any host"}}
spec:
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
