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
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rollout, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: rollout}}
  template:
    metadata: {labels: {app: rollout}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: by-reference, labels: {expect: pass}}
spec: {workloadRef: {kind: Deployment, name: web}}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: config, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: config}}
  template:
    metadata: {labels: {app: config}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: clones, labels: {expect: fail}, annotations: {items: "app"}}
spec:
  selector: {matchLabels: {app: clones}}
  template:
    metadata: {labels: {app: clones}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: knative, labels: {expect: fail}, annotations: {items: "user-container"}}
spec: {template: {spec: {containers: [{image: app}]}}}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: queue, labels: {expect: fail}, annotations: {items: "app"}}
spec: {jobTargetRef: {template: {spec: {containers: [{name: app, image: app}]}}}}
