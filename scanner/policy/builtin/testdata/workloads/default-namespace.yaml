apiVersion: v1
kind: Pod
metadata: {name: elsewhere, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: in-default, namespace: default, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: in-default}}
  template:
    metadata: {labels: {app: in-default}}
    spec: {containers: [{name: app, image: "app:1"}]}
