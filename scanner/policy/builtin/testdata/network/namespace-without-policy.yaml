apiVersion: v1
kind: Namespace
metadata: {name: guarded, labels: {expect: pass}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: guarded}
spec: {podSelector: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: unguarded, labels: {expect: fail}}
