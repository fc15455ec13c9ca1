apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: pod-security-opt-out}
spec:
  severity: high
  description: Whoever can create a pod in a namespace at the level privileged can take over a node.
  remediation: Enforce baseline or restricted, and move what needs the node to a namespace that few can write to.
  controls: ["cis:5.2.1", "nsa:pod-security-enforcement"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Namespace]}
  rules:
    - name: label
      expression: object.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') != 'privileged'
      message: pod-security.kubernetes.io/enforce is privileged
