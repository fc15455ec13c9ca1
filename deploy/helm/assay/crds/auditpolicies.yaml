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
                caution: {type: string, description: "How the patch can change a workload's behaviour. assay fix prints it."}
                controls:
                  type: array
                  description: "The controls that it gives evidence for, as framework:id."
                  items: {type: string, pattern: '^[^:\s]+:\S'}
                requiresCluster:
                  type: boolean
                  description: "Set it if the policy checks for something missing, such as a NetworkPolicy. It is then not auditable in files."
                revision:
                  type: integer
                  description: "Raise it with a change that lets more objects pass. The findings that this ends close as out_of_scope, and not as fixed."
                match:
                  type: object
                  description: "Which objects are checked; the default is all. Every criterion that is given must hold, and cluster-scoped objects meet those on namespaces. Regular expressions match the whole text."
                  properties:
                    operations:
                      type: array
                      description: "Existing objects count as CREATE."
                      items: {type: string, enum: [CREATE, UPDATE, DELETE, CONNECT, "*"]}
                    scope: {type: string, description: "A Namespace is Cluster.", enum: [Cluster, Namespaced, "*"]}
                    userInfo:
                      type: object
                      description: "A username or usernameRegex. Only an AdmissionReview file has a user."
                      properties: {username: {type: string}, usernameRegex: {type: string}}
                    category:
                      type: string
                      description: "workloads is any kind that runs pods, custom ones too. networkPolicies includes those of Cilium and Calico."
                      enum: [workloads, networkPolicies]
                    expression: {type: string, description: CEL that is true for the objects to judge.}
                    kinds:
                      type: array
                      description: "Entries such as {apiGroups: [apps], kinds: [Deployment]}. Groups are regular expressions, and \"\" is the core group. An absent list is any."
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
                      description: "A value or a regex, for the name or else the generateName."
                      properties: {value: {type: string}, regex: {type: string}}
                    namespaceSelector:
                      type: object
                      description: "Selects on the labels of the object's namespace, or on a Namespace's own."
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
                      description: "Only these namespaces, as values or regex. A Namespace counts as in itself."
                      properties:
                        values: {type: array, items: {type: string}}
                        regex: {type: array, items: {type: string}}
                    excludedNamespaces:
                      type: object
                      description: "Not these namespaces, as values or regex."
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
                      description: "JMESPath tests on the object or oldObject, such as {object: [{path: spec.hostNetwork, condition: MustExist}]}."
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
                  description: "Each has a name and a CEL expression. Rules and later variables read it as variables.NAME, and it is evaluated only then."
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, expression]
                    properties: {name: {type: string}, expression: {type: string}}
                rules:
                  type: array
                  description: "Each has either expression, or path and condition. Its own severity, description, remediation, caution and controls override the policy's."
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
                      message: {type: string, description: "The finding's message."}
                      messageExpression: {type: string, description: "CEL that gives the message. It is stored as it is, so keep times and credentials out of it."}
                      itemsExpression:
                        type: string
                        description: "CEL that gives a list of strings: what is at fault in the object. Give one for each thing that can get worse by itself, such as 'app: NET_ADMIN', and leave out what a rollout changes. An object gives at most 100, of 200 bytes each. If it fails, the item is (unknown)."
                      patchExpression:
                        type: string
                        description: "CEL that gives a list of JSONPatch{op, path, value}. Missing parents are created. The patch is kept only if it clears the finding, and takes nothing from the object but keys, names, images and labels."
                      severity: {type: string, enum: [critical, high, medium, low, info]}
                      description: {type: string}
                      remediation: {type: string}
                      caution: {type: string}
                      controls: {type: array, items: {type: string, pattern: '^[^:\s]+:\S'}}
