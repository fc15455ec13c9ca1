# Flannel, as its own manifest installs it. For another plug-in, change the names, scan, and list the rules that it breaks.
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: network-plugin}
spec:
  policies: [pod-security]
  rules: [capabilities_baseline, hostNamespaces, hostPathVolumes,
    # These apply at the level restricted.
    restrictedVolumes, capabilities_restricted, allowPrivilegeEscalation, runAsNonRoot, seccompProfile_restricted]
  match:
    kinds: [{apiGroups: [apps], kinds: [DaemonSet]}]
    includedNamespaces: {values: [kube-flannel]}
    name: {value: kube-flannel-ds}
  reason: The network plug-in sets up the node's interfaces and routes.
  owner: platform
  permanent: true
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: network-plugin-namespace}
spec:
  policies: [pod-security-opt-out]
  match:
    kinds: [{apiGroups: [""], kinds: [Namespace]}]
    name: {value: kube-flannel}
  reason: The namespace holds only the network plug-in, which cannot run at the level baseline.
  owner: platform
  permanent: true
