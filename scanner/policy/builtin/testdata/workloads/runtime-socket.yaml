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
metadata: {name: docker, labels: {expect: fail}, annotations: {items: "/var/run/docker.sock"}}
spec: {volumes: [{name: host, hostPath: {path: /var/run/docker.sock}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: folder, labels: {expect: fail}, annotations: {items: "/run/containerd/"}}
spec:
  selector: {matchLabels: {app: folder}}
  template:
    metadata: {labels: {app: folder}}
    spec: {volumes: [{name: host, hostPath: {path: /run/containerd/}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: k3s, labels: {expect: fail}, annotations: {items: "/run/k3s/containerd/containerd.sock"}}
spec: {volumes: [{name: host, hostPath: {path: /run/k3s/containerd/containerd.sock}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: doubled-slash, labels: {expect: fail}, annotations: {items: "/var//run/./crio"}}
spec: {volumes: [{name: host, hostPath: {path: /var//run/./crio}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: all-of-run, labels: {expect: fail}, annotations: {items: "/var/run"}}
spec: {volumes: [{name: host, hostPath: {path: /var/run}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: whole-node, labels: {expect: fail}, annotations: {items: "/"}}
spec: {volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: node-exporter, labels: {expect: pass}}
spec: {securityContext: {runAsUser: 65534}, volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: never-root, labels: {expect: pass}}
spec: {volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, image: "app:1", securityContext: {runAsNonRoot: true}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: one-root-container, labels: {expect: fail}, annotations: {items: "/"}}
spec: {securityContext: {runAsUser: 65534}, volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, image: "app:1", securityContext: {runAsUser: 0}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: provider-agent, namespace: kube-system, labels: {expect: pass}}
spec: {volumes: [{name: host, hostPath: {path: /}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: k0s, labels: {expect: fail}, annotations: {items: "/var/run/k0s"}}
spec: {volumes: [{name: host, hostPath: {path: /var/run/k0s}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: snaps, labels: {expect: fail}, annotations: {items: "/var/snap"}}
spec: {volumes: [{name: host, hostPath: {path: /var/snap}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: talos, labels: {expect: fail}, annotations: {items: "/system/run/containerd"}}
spec: {volumes: [{name: host, hostPath: {path: /system/run/containerd}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: bottlerocket, labels: {expect: fail}, annotations: {items: "/run/host-containerd"}}
spec: {volumes: [{name: host, hostPath: {path: /run/host-containerd}}], containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: libraries, labels: {expect: pass}}
spec: {volumes: [{name: host, hostPath: {path: /var/lib}}], containers: [{name: app, image: "app:1"}]}
