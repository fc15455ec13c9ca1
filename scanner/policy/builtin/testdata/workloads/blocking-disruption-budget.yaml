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
