# Kubernetes' own policies. Without a binding, assay audits one as if it were bound to everything.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sized-containers
  annotations:
    kubeassay.io/severity: medium
    kubeassay.io/remediation: Set resources.limits.memory to at most 4Gi.
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets]}
  variables:
    - name: containers
      expression: "object.kind == 'Pod' ? object.spec.containers : object.spec.template.spec.containers"
    - name: unlimited
      expression: variables.containers.filter(c, !c.?resources.?limits.?memory.hasValue()).map(c, c.name)
  validations:
    - expression: size(variables.unlimited) == 0
      messageExpression: "'no memory limit in ' + variables.unlimited.join(', ')"
    - expression: variables.containers.all(c, !quantity(c.?resources.?limits.?memory.orValue('0')).isGreaterThan(quantity('4Gi')))
      message: a memory limit is above 4Gi
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: two-replicas}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
  validations:
    - expression: object.spec.replicas >= 2
      message: one replica is an outage at every drain
