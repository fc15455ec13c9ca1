apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: auditpolicies.kubeassay.io}
spec:
  group: kubeassay.io
  scope: Cluster
  names: {kind: AuditPolicy, plural: auditpolicies, categories: [assay]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Severity
          type: string
          jsonPath: ".spec.severity"
        - name: Description
          type: string
          jsonPath: ".spec.description"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: Rules that assay audits objects against. It never refuses a request.
          required: [spec]
          properties:
            spec:
              type: object
              required: [rules]
              properties:
                severity: {type: string, description: The default is medium., enum: [critical, high, medium, low, info]}
                description: {type: string, description: Why it matters.}
                remediation: {type: string, description: What to change.}
                caution: {type: string, description: How the patch can change a workload's behaviour.}
                controls:
                  type: array
                  description: "The controls that it gives evidence for, as framework:id."
                  items: {type: string, pattern: '^[^:\s]+:\S'}
                requiresCluster:
                  type: boolean
                  description: "Set for a policy that checks for something missing, which files cannot show."
                revision:
                  type: integer
                  description: Raise it with a change that lets more objects pass. Findings that it ends are then not counted as fixed.
                match:
                  type: object
                  description: Which objects are judged. All criteria that are given must hold. Regular expressions match the whole string.
                  properties:
                    operations:
                      type: array
                      description: A stored object counts as a CREATE.
                      items: {type: string, enum: [CREATE, UPDATE, DELETE, CONNECT, "*"]}
                    scope: {type: string, enum: [Cluster, Namespaced, "*"]}
                    userInfo:
                      type: object
                      description: Only an AdmissionReview file has a user.
                      properties: {username: {type: string}, usernameRegex: {type: string}}
                    category:
                      type: string
                      description: Kinds of any project that run pods, or that are network policies.
                      enum: [workloads, networkPolicies]
                    expression: {type: string, description: CEL that is true for the objects to judge.}
                    kinds:
                      type: array
                      description: The group and the kind must match in one entry.
                      items:
                        type: object
                        properties:
                          apiGroups:
                            type: array
                            description: Regular expressions. The core group is the empty string.
                            items: {type: string}
                          kinds: {type: array, items: {type: string}}
                    name:
                      type: object
                      properties: {value: {type: string}, regex: {type: string}}
                    namespaceSelector:
                      type: object
                      description: Selects on the labels of the object's namespace.
                      properties:
                        matchLabels: {type: object, additionalProperties: {type: string}}
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: {type: array, items: {type: string}}
                    includedNamespaces:
                      type: object
                      description: Only these namespaces.
                      properties:
                        values: {type: array, items: {type: string}}
                        regex: {type: array, items: {type: string}}
                    excludedNamespaces:
                      type: object
                      description: Not these namespaces.
                      properties:
                        values: {type: array, items: {type: string}}
                        regex: {type: array, items: {type: string}}
                    labelSelector:
                      type: object
                      description: Selects on the object's labels.
                      properties:
                        matchLabels: {type: object, additionalProperties: {type: string}}
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: {type: array, items: {type: string}}
                    annotationSelector:
                      type: object
                      description: Selects on the object's annotations.
                      properties:
                        matchLabels: {type: object, additionalProperties: {type: string}}
                        matchExpressions:
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string}
                              operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: {type: array, items: {type: string}}
                    matchConditions:
                      type: object
                      properties:
                        object:
                          type: array
                          items:
                            type: object
                            required: [path, condition]
                            properties:
                              path: {type: string, description: A JMESPath expression.}
                              condition:
                                type: string
                                description: "Null, false and an empty list count as absent."
                                enum: [MustExist, MustNotExist]
                        oldObject:
                          type: array
                          description: Only an AdmissionReview file has an old object.
                          items:
                            type: object
                            required: [path, condition]
                            properties:
                              path: {type: string, description: A JMESPath expression.}
                              condition:
                                type: string
                                description: "Null, false and an empty list count as absent."
                                enum: [MustExist, MustNotExist]
                variables:
                  type: array
                  description: CEL that rules and later variables read as variables.NAME.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, expression]
                    properties: {name: {type: string}, expression: {type: string}}
                rules:
                  type: array
                  description: "A rule's own severity, description, remediation, caution and controls override the policy's."
                  minItems: 1
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: "has(self.expression) != has(self.path) && has(self.path) == has(self.condition)"
                        message: "a rule needs either expression, or path and condition"
                    properties:
                      name:
                        type: string
                        description: "Findings are known by this name, so keep it stable."
                        pattern: '^\w[\w.-]*$'
                      expression: {type: string, description: CEL that is true for a compliant object.}
                      path: {type: string, description: A JMESPath expression.}
                      condition:
                        type: string
                        description: "Null, false and an empty list count as absent."
                        enum: [MustExist, MustNotExist]
                      message: {type: string}
                      messageExpression: {type: string, description: CEL that gives the message.}
                      itemsExpression:
                        type: string
                        description: CEL that gives a list of strings, which name what offends within the object.
                      patchExpression:
                        type: string
                        description: CEL that gives a list of JSONPatch which clears the finding.
                      severity: {type: string, enum: [critical, high, medium, low, info]}
                      description: {type: string}
                      remediation: {type: string}
                      caution: {type: string}
                      controls: {type: array, items: {type: string, pattern: '^[^:\s]+:\S'}}
