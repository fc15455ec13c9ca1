apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: auditexceptions.kubeassay.io}
spec:
  group: kubeassay.io
  scope: Cluster
  names: {kind: AuditException, plural: auditexceptions, categories: [assay]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Policies
          type: string
          jsonPath: ".spec.policies"
        - name: Owner
          type: string
          jsonPath: ".spec.owner"
        - name: Expires
          type: string
          jsonPath: ".spec.expires"
        - name: Age
          type: date
          jsonPath: ".metadata.creationTimestamp"
      schema:
        openAPIV3Schema:
          type: object
          description: "Accepts findings, which stay visible but neither fail a scan nor notify."
          required: [spec]
          properties:
            spec:
              type: object
              required: [policies, reason]
              x-kubernetes-validations:
                - rule: "has(self.expires) != (has(self.permanent) && self.permanent)"
                  message: "give either expires or permanent: true"
              properties:
                policies:
                  type: array
                  description: The names of the policies whose findings are accepted.
                  minItems: 1
                  items: {type: string}
                clusters:
                  type: array
                  description: Only the clusters with these names. The default is all.
                  minItems: 1
                  items: {type: string}
                rules: {type: array, description: "Only these rules, each as RULE or POLICY/RULE. The default is all.", items: {type: string}}
                items:
                  type: array
                  description: Covers a finding only while all its items, such as containers or subjects, are among these.
                  items: {type: string}
                itemsByRule:
                  type: object
                  description: Further items that are accepted under one of the rules only.
                  additionalProperties: {type: array, items: {type: string}}
                match:
                  type: object
                  description: The reported objects that it covers. All criteria that are given must hold. Regular expressions match the whole string.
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
                reason: {type: string, description: Why the findings are accepted., pattern: '\S'}
                owner: {type: string, description: Who answers for it.}
                expires:
                  type: string
                  description: "A date, meaning its first moment in UTC, or an RFC 3339 time."
                  pattern: '^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?$'
                permanent: {type: boolean, description: Set in place of expires.}
