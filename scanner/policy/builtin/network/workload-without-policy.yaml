apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: workload-without-policy}
spec:
  severity: low
  description: Pods that no NetworkPolicy selects accept connections from anywhere in the cluster.
  remediation: Select the pods with a NetworkPolicy of type Ingress.
  controls: ["cis:5.3.2", "nsa:network-policies"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  rules:
    # NetworkPolicies do not apply to the node's own network.
    - name: pods
      expression: |
        podSpec.?hostNetwork.orValue(false)
        || lookup.selecting('networkpolicies.networking.k8s.io', request.namespace, 'spec.podSelector', podLabels)
          .exists(p, 'Ingress' in p.spec.policyTypes)
      message: no NetworkPolicy limits connections to its pods
