apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reads-policies, labels: {expect: pass}}
rules:
  - {apiGroups: ["kyverno.io"], resources: [clusterpolicies], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reports-on-constraints, labels: {expect: pass}}
rules:
  - {apiGroups: ["constraints.gatekeeper.sh"], resources: [k8srequiredlabels/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: deletes-policies, labels: {expect: fail}}
rules:
  - {apiGroups: ["kyverno.io"], resources: [clusterpolicies], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: changes-a-constraint, labels: {expect: fail}}
rules:
  - {apiGroups: ["constraints.gatekeeper.sh"], resources: [k8srequiredlabels], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: accepts-findings, labels: {expect: fail}}
rules:
  - {apiGroups: ["kubeassay.io"], resources: [auditexceptions], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: writes-exceptions, labels: {expect: fail}}
rules:
  - {apiGroups: ["kyverno.io"], resources: [policyexceptions], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: names-cluster-policies, labels: {expect: pass}}
rules:
  - {apiGroups: ["kyverno.io"], resources: [clusterpolicies], verbs: [delete]}
