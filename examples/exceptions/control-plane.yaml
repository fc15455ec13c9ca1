# The control plane as kubeadm runs it. A managed cluster has none of these objects.
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: control-plane-pods}
spec:
  policies: [pod-security]
  rules: [hostNamespaces, hostPathVolumes, hostPorts, hostProbesAndHostLifecycle,
    # These apply at the level restricted.
    restrictedVolumes, capabilities_restricted, allowPrivilegeEscalation, runAsNonRoot]
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    includedNamespaces: {values: [kube-system]}
    name: {regex: "(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)-.+"}
    labelSelector: {matchLabels: {tier: control-plane}}
    # Only a static pod has this, and a kubelet never runs a pod from the API that claims it.
    annotationSelector: {matchExpressions: [{key: kubernetes.io/config.mirror, operator: Exists}]}
  reason: The control plane starts before the pod network, and keeps its keys and data on the node.
  owner: platform
  permanent: true
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: kubeadm-administrators}
spec:
  policies: [cluster-admin-binding]
  match:
    kinds: [{apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRoleBinding]}]
    name: {value: "kubeadm:cluster-admins"}
    # Adding any other subject ends the exception.
    matchConditions:
      object: [{path: "subjects[?kind != 'Group' || name != 'kubeadm:cluster-admins']", condition: MustNotExist}]
  reason: This is the group of the admin.conf that kubeadm writes.
  owner: platform
  permanent: true
