# A template with both engines. As in Gatekeeper, the CEL is the one that runs.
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
