apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: runtime-socket}
spec:
  severity: critical
  description: Whoever reaches the container runtime's socket is root on the node, even through a read-only mount.
  remediation: Remove the volume. Build images without a daemon, and read container details from the Kubernetes API.
  controls: ["cis:5.2.11", "nsa:host-paths"]
  match:
    category: workloads
  variables:
    - name: mayBeRoot
      expression: |
        containers.exists(c,
          c.?securityContext.?runAsUser.orValue(podSpec.?securityContext.?runAsUser.orValue(0)) == 0
          && !c.?securityContext.?runAsNonRoot.orValue(podSpec.?securityContext.?runAsNonRoot.orValue(false)))
    # A socket, or a folder that holds one. Node agents often mount / or /var for other reasons, so those count only
    # where root could open the socket, and not in kube-system, where managed clusters run theirs.
    - name: paths
      expression: |
        podSpec.?volumes.orValue([]).filter(v, has(v.hostPath)).map(v, v.hostPath.path).filter(path,
          holdsRuntimeSocket(path)
          && (!path.matches(r'^[/.]*(var[/.]*)?$') || variables.mayBeRoot && request.namespace != 'kube-system'))
  rules:
    - name: volumes
      expression: size(variables.paths) == 0
      messageExpression: |
        'the container runtime can be reached through hostPath ' + variables.paths.join(', ')
      itemsExpression: variables.paths
