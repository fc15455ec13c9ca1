apiVersion: v1
kind: Pod
metadata: {name: own, labels: {expect: pass}}
spec: {serviceAccountName: web, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: no-token, labels: {expect: pass}}
spec: {automountServiceAccountToken: false, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: static, annotations: {kubernetes.io/config.mirror: "1"}, labels: {expect: pass}}
spec: {nodeName: node-1, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: quiet-default}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: quiet-default}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Pod
metadata: {name: account-has-no-token, namespace: quiet-default, labels: {expect: pass}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: overrides-account, namespace: quiet-default, labels: {expect: fail}}
spec: {automountServiceAccountToken: true, containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unnamed, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: unnamed}}
  template:
    metadata: {labels: {app: unnamed}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: named, labels: {expect: fail}}
spec: {serviceAccountName: default, containers: [{name: app, image: "app:1"}]}
