apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: requests, labels: {expect: pass}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [certificatesigningrequests], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approves-for-no-signer, labels: {expect: pass}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [certificatesigningrequests/approval], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approves-for-a-mesh, labels: {expect: pass}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [certificatesigningrequests/approval], verbs: [update]}
  - {apiGroups: ["certificates.k8s.io"], resources: [signers], verbs: [approve], resourceNames: [mesh.example/pods]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approves, labels: {expect: fail}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [certificatesigningrequests/approval], verbs: [update]}
  - {apiGroups: ["certificates.k8s.io"], resources: [signers], verbs: [approve], resourceNames: [kubernetes.io/kube-apiserver-client]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: approves-with-another-role, labels: {expect: fail}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [certificatesigningrequests/approval], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: any-signer, labels: {expect: pass}}
rules:
  - {apiGroups: ["certificates.k8s.io"], resources: [signers], verbs: [approve]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: approves-with-another-role}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: approves-with-another-role}
subjects: [{kind: User, name: approver}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: any-signer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: any-signer}
subjects: [{kind: User, name: approver}]
