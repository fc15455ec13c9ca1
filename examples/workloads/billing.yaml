# A database with its password in plain sight and a port on every node, and a nightly job.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels: {team: payments}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger, namespace: billing}
spec:
  serviceName: ledger
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      containers:
        - name: database
          image: registry.example.com/billing/ledger:2.0.3
          env:
            - {name: DB_PASSWORD, value: not-a-real-one}
          ports: [{containerPort: 5432}]
          readinessProbe: {tcpSocket: {port: 5432}}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: ledger, namespace: billing}
spec:
  type: NodePort
  selector: {app: ledger}
  ports: [{port: 5432}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: invoices, namespace: billing}
spec:
  schedule: "30 2 * * *"
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: invoices}
        spec:
          restartPolicy: OnFailure
          automountServiceAccountToken: false
          containers:
            - name: invoices
              image: registry.example.com/billing/invoices:2.0.3
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 256Mi}
              securityContext:
                readOnlyRootFilesystem: true
