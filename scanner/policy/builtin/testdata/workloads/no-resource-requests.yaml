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
---
apiVersion: v1
kind: Pod
metadata: {name: zero, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: "0", memory: 1Mi}, limits: {cpu: "1"}}}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: with-requests}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: with-requests}
spec: {limits: [{type: Container, max: {memory: 1Gi}, defaultRequest: {cpu: 10m}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: by-default, namespace: with-requests, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: by-default}}
  template:
    metadata: {labels: {app: by-default}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: numbers, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: numbers}}
  template:
    metadata: {labels: {app: numbers}}
    spec: {containers: [{name: app, image: "app:1", resources: {requests: {cpu: 1, memory: 1000000}}}]}
