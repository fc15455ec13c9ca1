apiVersion: v1
kind: Pod
metadata: {name: tag, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: digest, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:latest@sha256:0000000000000000000000000000000000000000000000000000000000000000"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: registry-port-and-tag, labels: {expect: pass}}
spec: {containers: [{name: app, image: "registry.example.com:5000/app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: not-latest, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:latest-1.2"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: latest, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:latest"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: registry-port, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "registry.example.com:5000/app"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: no-tag, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: init, labels: {expect: fail}, annotations: {items: "setup"}}
spec: {initContainers: [{name: setup, image: "setup"}], containers: [{name: app, image: "app:1"}]}
