apiVersion: v1
kind: Service
metadata: {name: internal, labels: {expect: pass}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: external, labels: {expect: fail}, annotations: {items: "192.0.2.1"}}
spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}
