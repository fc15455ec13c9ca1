apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: pod-security-not-enforced}
spec:
  severity: low
  description: >-
    A namespace with no enforced level admits any pod, unless the API server's default or a policy engine steps in.
  remediation: >-
    Set the label pod-security.kubernetes.io/enforce. `assay readiness` shows the level that would hold today.
  controls: ["cis:5.2.1", "nsa:pod-security-enforcement"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Namespace]}
    excludedNamespaces: {values: [kube-node-lease, kube-public, kube-system]}
  rules:
    - name: label
      expression: object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].hasValue()
      message: it has no label pod-security.kubernetes.io/enforce
