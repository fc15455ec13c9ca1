# Written for pods, and applied to their controllers' templates as well.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: read-only-root
  annotations:
    policies.kyverno.io/severity: low
    policies.kyverno.io/category: Hardening
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: object.spec.containers.all(c, c.?securityContext.?readOnlyRootFilesystem.orValue(false) == true)
      message: a container's root file system is writable
