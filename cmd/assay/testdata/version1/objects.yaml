apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec: {containers: [{name: app, image: cart, securityContext: {privileged: true}}]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: small, namespace: fleet}
spec: {patches: [{name: first, definitions: [{jsonPatches: [{op: add, path: /x, value: 1}]}]}]}
