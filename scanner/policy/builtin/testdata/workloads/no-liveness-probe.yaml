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
---
apiVersion: v1
kind: Pod
metadata: {name: probed-sidecar, labels: {expect: pass}}
spec: {initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always, livenessProbe: {tcpSocket: {port: 80}}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: queue, labels: {expect: pass}}
spec: {jobTargetRef: {template: {spec: {containers: [{name: app, image: "app:1"}]}}}}
