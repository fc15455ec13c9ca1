apiVersion: v1
kind: Service
metadata: {name: internal, labels: {expect: pass}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: on-nodes, labels: {expect: fail}, annotations: {items: "80/TCP"}}
spec: {type: NodePort, ports: [{port: 80}]}
