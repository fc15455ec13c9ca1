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
