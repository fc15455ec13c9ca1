apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dns, labels: {expect: pass}}
spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: all-but, labels: {expect: pass}}
spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [192.0.2.0/24]}}]}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: empty-rule, labels: {expect: fail}, annotations: {items: "any destination"}}
spec: {podSelector: {}, egress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: any-address, labels: {expect: fail}, annotations: {items: "::/0"}}
spec: {podSelector: {}, egress: [{to: [{ipBlock: {cidr: "::/0"}}]}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-world, labels: {expect: fail}, annotations: {items: "0.0.0.0/0; the entity world"}}
spec: {endpointSelector: {}, egress: [{toEntities: [world]}, {toCIDR: [0.0.0.0/0]}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: cilium-except, labels: {expect: pass}}
spec: {endpointSelector: {}, egress: [{toCIDRSet: [{cidr: 0.0.0.0/0, except: [169.254.0.0/16]}]}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-nets, labels: {expect: fail}, annotations: {items: "0.0.0.0/0"}}
spec: {egress: [{action: Allow, destination: {nets: [0.0.0.0/0]}}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico-after-deny, labels: {expect: pass}}
spec: {egress: [{action: Deny, destination: {nets: [169.254.0.0/16]}}, {action: Allow}]}
