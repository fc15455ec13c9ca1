apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: node-files-in-volume}
spec:
  severity: high
  description: >-
    A PersistentVolume on the node's own files gives any pod that claims it what Pod Security refuses as a hostPath.
  remediation: Point the volume at a folder that holds only its own data, or use a storage driver.
  controls: ["cis:5.2.11", "nsa:host-paths"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [PersistentVolume]}
  variables:
    - name: path
      expression: object.spec.?hostPath.?path.orValue(object.spec.?local.?path.orValue(''))
  rules:
    - name: path
      expression: variables.path == '' || !isSensitivePath(variables.path)
      messageExpression: |
        'the volume is the ' + (has(object.spec.hostPath) ? 'hostPath ' : 'local path ') + variables.path
      itemsExpression: |
        [variables.path]
