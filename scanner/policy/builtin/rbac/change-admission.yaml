apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: change-admission}
spec:
  severity: high
  description: >-
    Whoever controls admission can turn the cluster's policies off, and read or rewrite every object on its way in.
  remediation: Name the component's own configuration in resourceNames.
  controls: ["cis:5.1.12", "nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['admissionregistration.k8s.io', '*'])
            && r.verbs.exists(v, v in ['create', 'delete', 'deletecollection', 'patch', 'update', '*'])
            && r.resources.exists(x, x in ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations',
              'mutatingadmissionpolicies', 'mutatingadmissionpolicybindings',
              'validatingadmissionpolicies', 'validatingadmissionpolicybindings', '*'])
            && !has(r.resourceNames)))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['system:controller:generic-garbage-collector', 'system:controller:namespace-controller',
          'system:controller:storage-version-migrator-controller'])
  rules:
    - name: rules
      expression: |
        !variables.granted
      message: the role can change any admission webhook or policy
