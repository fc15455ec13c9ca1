apiVersion: v1
kind: Namespace
metadata: {name: opted-in, labels: {expect: pass, pod-security.kubernetes.io/enforce: baseline}}
---
apiVersion: v1
kind: Namespace
metadata: {name: opted-out, labels: {expect: fail, pod-security.kubernetes.io/enforce: privileged}}
