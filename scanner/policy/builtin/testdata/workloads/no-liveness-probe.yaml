apiVersion: v1
kind: Pod
metadata: {name: probed, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", livenessProbe: {tcpSocket: {port: 80}}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: batch, labels: {expect: pass}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: unprobed, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: unprobed}}
  template:
    metadata: {labels: {app: unprobed}}
    spec: {containers: [{name: app, image: "app:1"}]}
