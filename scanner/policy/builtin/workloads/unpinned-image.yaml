apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: unpinned-image}
spec:
  severity: medium
  description: An image with no tag, or the tag latest, can change at any restart without review.
  remediation: Name a version, or better a digest.
  controls: ["nsa:trusted-images"]
  match:
    category: workloads
  variables:
    # A colon before the last slash belongs to a registry's port.
    - name: unpinned
      expression: |
        (podSpec.?initContainers.orValue([]) + podSpec.containers).filter(c, cel.bind(image, c.?image.orValue(''),
          image != '' && !image.contains('@')
            && (image.endsWith(':latest') || image.lastIndexOf(':') <= image.lastIndexOf('/'))))
  rules:
    - name: images
      expression: size(variables.unpinned) == 0
      messageExpression: |
        'no fixed version in image ' + variables.unpinned.map(c, c.image).join(', ')
      itemsExpression: variables.unpinned.map(c, c.name)
