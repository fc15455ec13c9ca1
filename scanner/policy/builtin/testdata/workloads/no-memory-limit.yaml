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
---
apiVersion: v1
kind: Pod
metadata: {name: zero, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1", resources: {limits: {memory: 0Mi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: sidecar, labels: {expect: fail}, annotations: {items: "proxy"}}
spec: {initContainers: [{name: proxy, image: "proxy:1", restartPolicy: Always}], containers: [{name: app, image: "app:1", resources: {limits: {memory: 16Mi}}}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: with-limits}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: with-limits}
spec: {limits: [{type: Container, max: {memory: 1Gi}, defaultRequest: {cpu: 10m}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: by-default, namespace: with-limits, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: by-default}}
  template:
    metadata: {labels: {app: by-default}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zero-despite-default, namespace: with-limits, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: zero-despite-default}}
  template:
    metadata: {labels: {app: zero-despite-default}}
    spec: {containers: [{name: app, image: "app:1", resources: {limits: {memory: "0"}}}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rollout, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: rollout}}
  template:
    metadata: {labels: {app: rollout}}
    spec: {containers: [{name: app, image: "app:1", resources: null}]}
