apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: create-volumes}
spec:
  severity: medium
  description: A new PersistentVolume can be a hostPath, which opens the node's files past Pod Security.
  remediation: Leave this to storage drivers; users need only PersistentVolumeClaims.
  controls: ["cis:5.1.9", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: rights
      expression: |
        rbac.allowsAll(object) || rbac.isDefault(object, ['system:controller:persistent-volume-binder',
          'system:controller:storage-version-migrator-controller', 'system:persistent-volume-provisioner']) ? []
        : rbac.rights(object, ['create'], ['persistentvolumes'])
  rules:
    - name: rules
      expression: size(variables.rights) == 0
      messageExpression: |
        'the role can create PersistentVolumes ' + rbac.explain(object, variables.rights)
      itemsExpression: variables.rights + rbac.holders(object)
