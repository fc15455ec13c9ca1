apiVersion: apps/v1
kind: Deployment
metadata: {name: single, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: single}}
  template:
    metadata: {labels: {app: single}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: budgeted, labels: {expect: pass}}
spec:
  replicas: 3
  selector: {matchLabels: {app: budgeted}}
  template:
    metadata: {labels: {app: budgeted}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: budgeted}
spec: {maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [budgeted]}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: selects-nothing}
spec: {maxUnavailable: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: unbudgeted, labels: {expect: fail}}
spec:
  replicas: 3
  selector: {matchLabels: {app: unbudgeted}}
  template:
    metadata: {labels: {app: unbudgeted}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: rollout, labels: {expect: fail}}
spec:
  replicas: 2
  selector: {matchLabels: {app: rollout}}
  template:
    metadata: {labels: {app: rollout}}
    spec: {containers: [{name: app, image: "app:1"}]}
