apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web, tier: front}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {expect: pass}}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: resting}
spec:
  replicas: 0
  selector: {matchLabels: {app: resting}}
  template:
    metadata: {labels: {app: resting}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: resting, labels: {expect: pass}}
spec: {selector: {app: resting}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: no-selector, labels: {expect: pass}}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: alias, labels: {expect: pass}}
spec: {type: ExternalName, externalName: example.com, selector: {app: gone}}
---
apiVersion: v1
kind: Service
metadata: {name: half-right, labels: {expect: fail}}
spec: {selector: {app: web, tier: back}, ports: [{port: 80}]}
