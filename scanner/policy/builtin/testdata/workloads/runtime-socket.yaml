apiVersion: v1
kind: Pod
metadata: {name: logs, labels: {expect: pass}}
spec: {volumes: [{name: host, hostPath: {path: /var/log}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: other-socket, labels: {expect: pass}}
spec: {volumes: [{name: host, hostPath: {path: /run/flannel}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: docker, labels: {expect: fail}}
spec: {volumes: [{name: host, hostPath: {path: /var/run/docker.sock}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: folder, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: folder}}
  template:
    metadata: {labels: {app: folder}}
    spec: {volumes: [{name: host, hostPath: {path: /run/containerd/}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: k3s, labels: {expect: fail}}
spec: {volumes: [{name: host, hostPath: {path: /run/k3s/containerd/containerd.sock}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: doubled-slash, labels: {expect: fail}}
spec: {volumes: [{name: host, hostPath: {path: /var//run/./crio}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: all-of-run, labels: {expect: fail}}
spec: {volumes: [{name: host, hostPath: {path: /var/run}}], containers: [{name: app, image: "app:1"}]}
