apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: one, labels: {expect: pass}}
spec: {maxUnavailable: 1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: half, labels: {expect: pass}}
spec: {minAvailable: 50%}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: zero, labels: {expect: fail}}
spec: {maxUnavailable: 0}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: zero-percent, labels: {expect: fail}}
spec: {maxUnavailable: 0%}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: all, labels: {expect: fail}}
spec: {minAvailable: 100%}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: three}
spec:
  replicas: 3
  selector: {matchLabels: {app: three}}
  template:
    metadata: {labels: {app: three}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: all-three, labels: {expect: fail}}
spec: {minAvailable: 3, selector: {matchLabels: {app: three}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: two-of-three, labels: {expect: pass}}
spec: {minAvailable: 2, selector: {matchLabels: {app: three}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rounded-up, labels: {expect: fail}}
spec: {minAvailable: 67%, selector: {matchLabels: {app: three}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: two-thirds, labels: {expect: pass}}
spec: {minAvailable: 66%, selector: {matchLabels: {app: three}}}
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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: of-none, labels: {expect: pass}}
spec: {minAvailable: 1, selector: {matchLabels: {app: resting}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scaled}
spec:
  selector: {matchLabels: {app: scaled}}
  template:
    metadata: {labels: {app: scaled}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaled}
spec: {minReplicas: 2, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: below-the-minimum, labels: {expect: pass}}
spec: {minAvailable: 1, selector: {matchLabels: {app: scaled}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: at-the-minimum, labels: {expect: fail}}
spec: {minAvailable: 2, selector: {matchLabels: {app: scaled}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: on-every-node, labels: {expect: pass}}
spec: {minAvailable: 1, selector: {matchLabels: {app: agent}}}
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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: of-a-rollout, labels: {expect: fail}}
spec: {minAvailable: 1, selector: {matchLabels: {app: rollout}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: of-two-workloads, labels: {expect: pass}}
spec: {minAvailable: 3, selector: {matchExpressions: [{key: app, operator: In, values: [three, rollout]}]}}
