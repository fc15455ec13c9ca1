apiVersion: v1
kind: Pod
metadata: {name: limited, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", resources: {limits: {memory: 16Mi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-level, labels: {expect: pass}}
spec: {resources: {limits: {memory: 16Mi}}, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: only-cpu, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1", resources: {limits: {cpu: 10m}}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: none, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}
