apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: frozen-registry}
spec:
  severity: low
  description: k8s.gcr.io was frozen in April 2023, so its images get no fixes.
  remediation: Pull from registry.k8s.io, and move to a current version.
  caution: Nodes must be able to reach registry.k8s.io.
  controls: ["nsa:trusted-images"]
  match:
    category: workloads
  variables:
    - name: frozen
      expression: |
        (podSpec.?initContainers.orValue([]) + podSpec.containers)
          .filter(c, c.?image.orValue('').startsWith('k8s.gcr.io/')).map(c, c.name)
  rules:
    - name: images
      expression: size(variables.frozen) == 0
      message: an image comes from k8s.gcr.io
      itemsExpression: variables.frozen
      patchExpression: |
        podSpec.?initContainers.orValue([]).map(c, c.image).transformList(i, image, image.startsWith('k8s.gcr.io/'),
          JSONPatch{op: 'add', path: podSpecPath + '/initContainers/' + string(i) + '/image',
            value: image.replace('k8s.gcr.io', 'registry.k8s.io', 1)})
        + podSpec.containers.map(c, c.image).transformList(i, image, image.startsWith('k8s.gcr.io/'),
          JSONPatch{op: 'add', path: podSpecPath + '/containers/' + string(i) + '/image',
            value: image.replace('k8s.gcr.io', 'registry.k8s.io', 1)})
