apiVersion: v1
kind: Pod
metadata: {name: probed, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", ports: [{containerPort: 80}], readinessProbe: {tcpSocket: {port: 80}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: no-port, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: controller, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", ports: [{name: http-metrics, containerPort: 9402}]}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: batch, labels: {expect: pass}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unprobed, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: unprobed}}
  template:
    metadata: {labels: {app: unprobed}}
    spec: {containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: serving-sidecar, labels: {expect: fail}, annotations: {items: "proxy"}}
spec: {initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always, ports: [{containerPort: 80}]}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: probed-sidecar, labels: {expect: pass}}
spec: {initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always, readinessProbe: {tcpSocket: {port: 80}}}], containers: [{name: app, image: "app:1", ports: [{containerPort: 80}]}]}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: knative, labels: {expect: pass}}
spec: {template: {spec: {containers: [{image: "app:1", ports: [{containerPort: 80}]}]}}}
