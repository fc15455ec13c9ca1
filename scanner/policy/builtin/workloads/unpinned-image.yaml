apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: unpinned-image}
spec:
  severity: medium
  description: An image with no tag, or the tag latest, can change at any restart without review.
  remediation: Name a version, or better a digest.
  controls: ["nsa:trusted-images"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
      - {apiGroups: [batch], kinds: [CronJob, Job]}
  variables:
    # A colon before the last slash belongs to a registry's port.
    - name: images
      expression: |
        (podSpec.?initContainers.orValue([]) + podSpec.containers).map(c, c.?image.orValue('')).filter(image,
          image != '' && !image.contains('@')
            && (image.endsWith(':latest') || image.lastIndexOf(':') <= image.lastIndexOf('/')))
  rules:
    - name: images
      expression: size(variables.images) == 0
      messageExpression: |
        'no fixed version in image ' + variables.images.join(', ')
