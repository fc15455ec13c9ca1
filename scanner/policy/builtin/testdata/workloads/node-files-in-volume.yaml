apiVersion: v1
kind: PersistentVolume
metadata: {name: data, labels: {expect: pass}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/rancher/k3s/storage/data}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: remote, labels: {expect: pass}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], nfs: {server: files.example.com, path: /}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: root, labels: {expect: fail}, annotations: {items: "/"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: kubelet, labels: {expect: fail}, annotations: {items: "/var/lib/kubelet/"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/kubelet/}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pki, labels: {expect: fail}, annotations: {items: "/etc/kubernetes/pki"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /etc/kubernetes/pki}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pod-volumes, labels: {expect: fail}, annotations: {items: "/var/lib/kubelet/pods"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/kubelet/pods}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: on-the-kubelet-disk, labels: {expect: pass}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/kubelet/data}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-disk, labels: {expect: pass}}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/disks/ssd0}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-root, labels: {expect: fail}, annotations: {items: "/"}}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: microk8s, labels: {expect: fail}, annotations: {items: "/var/snap/microk8s/common/run"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/snap/microk8s/common/run}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: microk8s-storage, labels: {expect: pass}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/snap/microk8s/common/default-storage/db}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: k3s, labels: {expect: fail}, annotations: {items: "/var/lib/rancher"}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/rancher}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pages, labels: {expect: pass}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /usr/share/nginx/html}}
