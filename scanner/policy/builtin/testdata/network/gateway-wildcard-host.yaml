apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: named, labels: {expect: pass}}
spec: {listeners: [{name: https, port: 443, protocol: HTTPS, hostname: shop.example.com}, {name: db, port: 5432, protocol: TCP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: wild, labels: {expect: fail}, annotations: {items: "http: any host; https: *.example.com"}}
spec: {listeners: [{name: http, port: 80, protocol: HTTP}, {name: https, port: 443, protocol: HTTPS, hostname: "*.example.com"}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: named, labels: {expect: pass}}
spec: {hostnames: [shop.example.com]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wild, labels: {expect: fail}, annotations: {items: "*.example.com"}}
spec: {hostnames: ["*.example.com"]}
