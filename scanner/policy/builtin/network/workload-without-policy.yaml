apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: workload-without-policy}
spec:
  revision: 1
  severity: low
  description: Pods that no network policy selects accept connections from anywhere in the cluster.
  remediation: Select the pods with a NetworkPolicy of type Ingress.
  controls: ["cis:5.3.2", "nsa:network-policies"]
  requiresCluster: true
  match:
    category: workloads
    # Elsewhere namespace-without-policy says it once for all workloads. It leaves these two out.
    expression: network.hasPolicy() || request.namespace in ['kube-node-lease', 'kube-public']
  rules:
    # Network policies do not apply to the node's own network.
    - name: pods
      expression: |
        podSpec.?hostNetwork.orValue(false) || network.isolates(podLabels, podSpec.?serviceAccountName.orValue(''))
      message: no network policy limits connections to its pods
