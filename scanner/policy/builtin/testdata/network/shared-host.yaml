apiVersion: v1
kind: Namespace
metadata: {name: owner}
---
apiVersion: v1
kind: Namespace
metadata: {name: rival}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: first, namespace: owner, labels: {expect: pass}}
spec: {rules: [{host: own.example.org}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: same-namespace, namespace: owner, labels: {expect: pass}}
spec: {parentRefs: [{name: door}], hostnames: [own.example.org]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: owner, labels: {expect: fail}, annotations: {items: "shop.example.org in rival"}}
spec: {rules: [{host: shop.example.org}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: takeover, namespace: rival, labels: {expect: fail}, annotations: {items: "shop.example.org in owner"}}
spec: {parentRefs: [{name: door}], hostnames: [shop.example.org, rival.example.org]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mesh, namespace: rival, labels: {expect: pass}}
spec: {parentRefs: [{group: "", kind: Service, name: web}], hostnames: [own.example.org]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: to-any-default, namespace: rival, labels: {expect: fail}, annotations: {items: "shop.example.org in owner"}}
spec: {useDefaultGateways: All, hostnames: [shop.example.org]}
