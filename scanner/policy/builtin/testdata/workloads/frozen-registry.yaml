apiVersion: v1
kind: Pod
metadata: {name: current, labels: {expect: pass}}
spec: {containers: [{name: app, image: "registry.k8s.io/pause:3.9"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: frozen, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: frozen}}
  template:
    metadata: {labels: {app: frozen}}
    spec: {containers: [{name: app, image: "k8s.gcr.io/pause:3.5"}]}
