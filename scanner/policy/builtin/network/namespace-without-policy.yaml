apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: namespace-without-policy}
spec:
  revision: 1
  severity: medium
  description: In a namespace with no network policy, every pod can be reached from anywhere in the cluster.
  remediation: Add a NetworkPolicy that denies by default, and then allow what is needed.
  controls: ["cis:5.3.2", "nsa:network-policies", "nsa:default-deny"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Namespace]}
    excludedNamespaces: {values: [kube-node-lease, kube-public]}
  rules:
    - name: namespace
      expression: network.hasPolicy()
      message: it has no network policy
