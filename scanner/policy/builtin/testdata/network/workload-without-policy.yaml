apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec: {podSelector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: on-host, labels: {expect: pass}}
spec: {hostNetwork: true, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: unlabelled, labels: {expect: fail}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outbound}
spec: {podSelector: {matchLabels: {app: outbound}}, policyTypes: [Egress]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: outbound, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: outbound}}
  template:
    metadata: {labels: {app: outbound}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: denied}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: denied}
spec: {podSelector: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: unlabelled, namespace: denied, labels: {expect: pass}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}
