apiVersion: v1
kind: Pod
metadata: {name: both, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 10m, memory: 16Mi}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: from-limits, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: from-limits}}
  template:
    metadata: {labels: {app: from-limits}}
    spec: {containers: [{name: app, image: "app:1", resources: {limits: {cpu: 10m, memory: 16Mi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pod-level, labels: {expect: pass}}
spec: {resources: {requests: {cpu: 10m, memory: 16Mi}}, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: plain-init, labels: {expect: pass}}
spec: {initContainers: [{name: setup, image: "app:1"}], containers: [{name: app, image: "app:1", resources: {requests: {cpu: 10m, memory: 16Mi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: none, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: only-cpu, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 10m}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: sidecar, labels: {expect: fail}, annotations: {items: "proxy"}}
spec: {initContainers: [{name: proxy, image: "app:1", restartPolicy: Always}], containers: [{name: app, image: "app:1", resources: {requests: {cpu: 10m, memory: 16Mi}}}]}
