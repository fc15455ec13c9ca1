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
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['create', '*'])
            && r.resources.exists(x, x in ['persistentvolumes', '*'])))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['system:controller:persistent-volume-binder', 'system:controller:storage-version-migrator-controller',
          'system:persistent-volume-provisioner'])
  rules:
    - name: rules
      expression: |
        !variables.granted
      message: the role can create PersistentVolumes
