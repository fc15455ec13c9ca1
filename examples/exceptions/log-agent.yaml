# One rule on one workload of examples/workloads, with an owner and an end.
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: log-agent}
spec:
  policies: [pod-security]
  rules: [hostPathVolumes]
  match:
    kinds: [{apiGroups: [apps], kinds: [DaemonSet]}]
    includedNamespaces: {values: [platform]}
    name: {value: log-agent}
  reason: The agent reads container logs from the node.
  owner: platform
  expires: "2030-06-30"
