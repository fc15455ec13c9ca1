apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web, tier: front}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {expect: pass}}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: resting}
spec:
  replicas: 0
  selector: {matchLabels: {app: resting}}
  template:
    metadata: {labels: {app: resting}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: resting, labels: {expect: pass}}
spec: {selector: {app: resting}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: no-selector, labels: {expect: pass}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: alias, labels: {expect: pass}}
spec: {type: ExternalName, externalName: example.com, selector: {app: gone}}
---
apiVersion: v1
kind: Service
metadata: {name: half-right, labels: {expect: fail}}
spec: {selector: {app: web, tier: back}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: first-replica, labels: {expect: pass}}
spec: {selector: {app: db, statefulset.kubernetes.io/pod-name: db-0}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: of-another-set, labels: {expect: fail}}
spec: {selector: {app: db, statefulset.kubernetes.io/pod-name: cache-0}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: set}
spec:
  replicas: 0
  selector: {matchLabels: {app: set}}
  template:
    metadata: {labels: {app: set}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: set, labels: {expect: pass}}
spec: {selector: {app: set}, ports: [{port: 80}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rollout}
spec:
  selector: {matchLabels: {app: rollout}}
  template:
    metadata: {labels: {app: rollout}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: rollout, labels: {expect: pass}}
spec: {selector: {app: rollout}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {schedule: "@daily", jobTemplate: {spec: {template: {metadata: {labels: {app: nightly}}, spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}}}}}
---
apiVersion: v1
kind: Service
metadata: {name: nightly, labels: {expect: pass}}
spec: {selector: {app: nightly}, ports: [{port: 80}]}
