apiVersion: v1
kind: Service
metadata: {name: web, labels: {expect: pass}}
spec: {type: LoadBalancer, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata: {name: internal, labels: {expect: pass}}
spec: {ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: ranges, labels: {expect: pass}}
spec: {type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24], ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: private, annotations: {networking.gke.io/load-balancer-type: Internal}, labels: {expect: pass}}
spec: {type: LoadBalancer, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: azure-private, annotations: {service.beta.kubernetes.io/azure-load-balancer-internal: "true"}, labels: {expect: pass}}
spec: {type: LoadBalancer, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: database, labels: {expect: fail}, annotations: {items: "5432"}}
spec: {type: LoadBalancer, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: renumbered, labels: {expect: fail}, annotations: {items: "8000"}}
spec: {type: LoadBalancer, loadBalancerSourceRanges: [0.0.0.0/0], ports: [{port: 8000, targetPort: 6379}]}
---
apiVersion: v1
kind: Service
metadata: {name: private-address, labels: {expect: pass}}
spec: {type: LoadBalancer, loadBalancerIP: 10.0.6.51, ports: [{port: 5432}]}
---
apiVersion: v1
kind: Service
metadata: {name: public-address, labels: {expect: fail}}
spec: {type: LoadBalancer, loadBalancerIP: 192.0.2.1, ports: [{port: 5432}]}
---
# The AWS Load Balancer Controller pays no heed to the address.
apiVersion: v1
kind: Service
metadata: {name: ignored-address, labels: {expect: fail}, annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing}}
spec: {type: LoadBalancer, loadBalancerIP: 10.0.6.51, ports: [{port: 5432}]}
