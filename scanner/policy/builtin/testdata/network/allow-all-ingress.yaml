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
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-all, labels: {expect: fail}, annotations: {items: "any source"}}
spec: {endpointSelector: {}, ingress: [{fromEntities: [all]}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-namespaces, labels: {expect: fail}, annotations: {items: "any namespace"}}
spec: {endpointSelector: {}, ingress: [{fromEndpoints: [{matchExpressions: [{key: "k8s:io.kubernetes.pod.namespace", operator: Exists}]}]}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-empty-rule, labels: {expect: pass}}
spec: {endpointSelector: {}, ingress: [{}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-own-namespace, labels: {expect: pass}}
spec: {endpointSelector: {}, ingress: [{fromEndpoints: [{}]}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-one-port, labels: {expect: pass}}
spec: {endpointSelector: {}, ingress: [{fromEntities: [world], toPorts: [{ports: [{port: "443"}]}]}]}
---
apiVersion: cilium.io/v2
kind: CiliumClusterwideNetworkPolicy
metadata: {name: cilium-every-endpoint, labels: {expect: fail}, annotations: {items: "any namespace"}}
spec: {endpointSelector: {matchLabels: {app: open}}, ingress: [{fromEndpoints: [{}]}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-all, labels: {expect: fail}, annotations: {items: "any source"}}
spec: {ingress: [{action: Allow, source: {}, destination: {}}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-own-namespace, labels: {expect: pass}}
spec: {ingress: [{action: Allow, source: {selector: all()}}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-one-port, labels: {expect: pass}}
spec: {ingress: [{action: Allow, protocol: TCP, destination: {ports: [443]}}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-not-in-force, labels: {expect: pass}}
spec: {types: [Egress], ingress: [{action: Allow}]}
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata: {name: calico-every-endpoint, labels: {expect: fail}, annotations: {items: "any namespace"}}
spec: {selector: app == 'open', ingress: [{action: Allow, source: {selector: all()}}]}
