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
metadata: {name: root, labels: {expect: fail}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: kubelet, labels: {expect: fail}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/kubelet/}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pki, labels: {expect: fail}}
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /etc/kubernetes/pki}}
