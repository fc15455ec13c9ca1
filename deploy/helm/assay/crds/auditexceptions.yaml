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
                  description: "The policies whose findings are accepted, as NAME or KIND/NAME."
                  minItems: 1
                  items: {type: string}
                clusters:
                  type: array
                  description: "Only the clusters that are recorded under these names. The default is all."
                  minItems: 1
                  items: {type: string}
                rules: {type: array, description: "Only these rules, as RULE, POLICY/RULE or RULE:INSTANCE. The default is all.", items: {type: string}}
                items:
                  type: array
                  description: "Covers a finding only while all its items, such as containers or subjects, are among these. An empty list covers only findings without items."
                  items: {type: string}
                itemsByRule:
                  type: object
                  description: "More items, each accepted only under one entry of rules."
                  additionalProperties: {type: array, items: {type: string}}
                match:
                  type: object
                  description: "The objects that it covers. It applies to the reported object, such as the Deployment, and not to its pods. Its fields are those of an AuditPolicy, without expression."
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
                reason: {type: string, description: "Why the findings are accepted. It may not start with TODO, TBD or FIXME.", pattern: '\S'}
                owner: {type: string, description: "Who is responsible for it."}
                expires:
                  type: string
                  description: "When it ends: a date, meaning its first moment in UTC, or an RFC 3339 time. Required, unless it is permanent."
                  pattern: '^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?$'
                permanent: {type: boolean, description: Set in place of expires.}
