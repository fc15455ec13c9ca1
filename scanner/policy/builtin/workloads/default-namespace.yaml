apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: default-namespace}
spec:
  severity: low
  description: >-
    Workloads in the namespace default share its access rules and policies with whatever lands there by mistake.
  remediation: Move the workload to a namespace of its own.
  controls: ["cis:5.6.4", "nsa:namespaces"]
  requiresCluster: true
  match:
    category: workloads
  rules:
    # A manifest that names no namespace gets one when it is applied, so only a cluster can tell.
    - name: namespace
      expression: request.namespace != 'default'
      message: it runs in the namespace default
