apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: namespace-without-policy}
spec:
  severity: medium
  description: In a namespace with no NetworkPolicy, every pod can be reached from anywhere in the cluster.
  remediation: Add a NetworkPolicy that denies by default, and then allow what is needed.
  controls: ["cis:5.3.2", "nsa:network-policies", "nsa:default-deny"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Namespace]}
    excludedNamespaces: {values: [kube-node-lease, kube-public]}
  rules:
    - name: namespace
      expression: size(lookup.list('networkpolicies.networking.k8s.io', object.metadata.name)) > 0
      message: it has no NetworkPolicy
