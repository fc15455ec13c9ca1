apiVersion: v1
kind: Pod
metadata: {name: read-only, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1", securityContext: {readOnlyRootFilesystem: true}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: windows, labels: {expect: pass}}
spec: {os: {name: windows}, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: windows-node, labels: {expect: pass}}
spec: {nodeSelector: {kubernetes.io/os: windows}, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: off-in-spec, labels: {expect: fail}, annotations: {items: "app"}}
spec: {containers: [{name: app, image: "app:1", securityContext: {readOnlyRootFilesystem: false}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: unset, labels: {expect: fail}, annotations: {items: "app; setup"}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, initContainers: [{name: setup, image: "app:1"}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: queue, labels: {expect: fail}, annotations: {items: "app"}}
spec: {jobTargetRef: {template: {spec: {containers: [{name: app, image: "app:1"}]}}}}
