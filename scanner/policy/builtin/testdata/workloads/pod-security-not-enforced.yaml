apiVersion: v1
kind: Namespace
metadata: {name: enforced, labels: {expect: pass, pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: Namespace
metadata: {name: only-warned, labels: {expect: fail, pod-security.kubernetes.io/warn: restricted}}
