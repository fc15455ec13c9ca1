apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: forbiddentags}
spec:
  crd:
    spec:
      names: {kind: ForbiddenTags}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            tags: {type: array, items: {type: string}, default: [latest]}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: K8sNativeValidation
          source:
            variables:
              - name: floating
                expression: >-
                  variables.anyObject.spec.containers.map(c, c.image).filter(image,
                    variables.params.tags.exists(tag, image.endsWith(':' + tag)))
            validations:
              - expression: size(variables.floating) == 0
                messageExpression: "'a tag that moves: ' + variables.floating.join(', ')"
        - engine: Rego
          source:
            rego: |
              package forbiddentags

              violation[{"msg": msg}] {
                image := input.review.object.spec.containers[_].image
                endswith(image, concat(":", ["", input.parameters.tags[_]]))
                msg := sprintf("a tag that moves: %v", [image])
              }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: ForbiddenTags
metadata: {name: fixed-tags}
spec:
  enforcementAction: warn
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
    excludedNamespaces: [kube-*]
  parameters: {}
---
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
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: owned}
spec:
  severity: low
  match: {kinds: [{apiGroups: [apps], kinds: [Deployment]}]}
  rules: [{name: owner, path: metadata.labels.owner, condition: MustExist}]
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: export}
spec:
  policies: [pod-security, unpinned-image]
  match: {kinds: [{apiGroups: [batch], kinds: [CronJob]}], includedNamespaces: {values: [shop]}}
  reason: It is being replaced.
  permanent: true
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: log-agent}
spec: {policies: [runtime-socket], match: {name: {value: logs}}, reason: It reads the logs., owner: platform, expires: "2999-01-01"}
