apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: kube-proxy}
spec:
  policies: [pod-security]
  rules: [privileged, hostNamespaces, hostPathVolumes,
    # These apply at the level restricted.
    restrictedVolumes, capabilities_restricted, allowPrivilegeEscalation, runAsNonRoot, seccompProfile_restricted]
  match:
    kinds: [{apiGroups: [apps], kinds: [DaemonSet]}]
    includedNamespaces: {values: [kube-system]}
    name: {value: kube-proxy}
  reason: kube-proxy programs the node's packet filter.
  owner: platform
  permanent: true
