apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-disruption-budget}
spec:
  severity: low
  description: Draining nodes can evict all replicas of a workload at once when no disruption budget selects them.
  remediation: >-
    Add a PodDisruptionBudget with maxUnavailable: 1.
  requiresCluster: true
  match:
    category: workloads
    kinds:
      - {apiGroups: [apps], kinds: [Deployment, StatefulSet]}
      - {apiGroups: [apps.kruise.io], kinds: [CloneSet, StatefulSet]}
      - {apiGroups: [argoproj.io], kinds: [Rollout]}
      - {apiGroups: [apps.openshift.io], kinds: [DeploymentConfig]}
  rules:
    - name: replicas
      expression: |
        object.spec.?replicas.orValue(1) < 2
        || size(lookup.selecting('poddisruptionbudgets.policy', request.namespace, 'spec.selector', podLabels)) > 0
      message: it has several replicas, and no PodDisruptionBudget selects them
