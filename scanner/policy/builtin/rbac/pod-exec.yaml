apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: pod-exec}
spec:
  severity: high
  description: >-
    A command run in another's pod has that pod's Secrets and token. The verb get is enough for it over a WebSocket.
  remediation: Remove pods/exec, pods/attach and pods/ephemeralcontainers, or grant them only for a time.
  controls: ["nsa:rbac-least-privilege"]
  match:
    kinds:
      - {apiGroups: [rbac.authorization.k8s.io], kinds: [ClusterRole, Role]}
  variables:
    # A role with every right is left to full-access. The default roles named here have this right by design.
    - name: granted
      expression: |
        has(object.rules) && object.rules != null && object.rules.exists(r, has(r.resources) && (
          r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['create', 'get', '*'])
            && r.resources.exists(x, x in ['pods/exec', 'pods/attach', '*/exec', '*/attach', '*']) && !has(r.resourceNames)
          || r.apiGroups.exists(g, g in ['', '*']) && r.verbs.exists(v, v in ['patch', 'update', '*'])
            && r.resources.exists(x, x in ['pods/ephemeralcontainers', '*/ephemeralcontainers', '*'])
              && !has(r.resourceNames)))
        && !object.rules.exists(r, has(r.resources) && '*' in r.verbs && '*' in r.resources && '*' in r.apiGroups
          && !has(r.resourceNames))
        && !(object.kind == 'ClusterRole'
          && object.metadata.?labels[?'kubernetes.io/bootstrapping'].orValue('') == 'rbac-defaults'
          && object.metadata.name in
          ['admin', 'edit', 'system:aggregate-to-edit', 'system:controller:generic-garbage-collector',
          'system:controller:namespace-controller', 'system:controller:storage-version-migrator-controller'])
  rules:
    # kube-system holds the controllers' accounts, so a Role there reaches the whole cluster.
    - name: cluster-wide
      expression: |
        !variables.granted || object.kind == 'Role' && request.namespace != 'kube-system'
      message: the role can run commands in any pod
    - name: namespaced
      severity: medium
      expression: object.kind == 'ClusterRole' || !variables.granted || request.namespace == 'kube-system'
      message: the role can run commands in any pod in its namespace
