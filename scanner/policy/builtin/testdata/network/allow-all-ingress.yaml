apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, labels: {expect: pass}}
spec: {podSelector: {}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: one-port, labels: {expect: pass}}
spec: {podSelector: {}, ingress: [{ports: [{port: 443}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: same-namespace, labels: {expect: pass}}
spec: {podSelector: {}, ingress: [{from: [{podSelector: {}}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: not-in-force, labels: {expect: pass}}
spec: {podSelector: {}, policyTypes: [Egress], ingress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: some-pods-anywhere, labels: {expect: pass}}
spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: web}}}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: empty-rule, labels: {expect: fail}, annotations: {items: "any source"}}
spec: {podSelector: {}, ingress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: any-namespace, labels: {expect: fail}, annotations: {items: "any namespace"}}
spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {}}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: any-address, labels: {expect: fail}, annotations: {items: "0.0.0.0/0"}}
spec: {podSelector: {}, ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}]}
