# assay without Helm, rendered from the chart by 'make generate'. docs/install.md has the steps:
# create the namespace assay and the Secret assay (keys password and token), and name your image.
---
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
---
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
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: assay
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: assay
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: assay-postgres
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: postgres
    app.kubernetes.io/version: "0.2.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: postgres
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 5432}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: assay
              app.kubernetes.io/instance: "assay"
              app.kubernetes.io/component: assay
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay-postgres
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: postgres
    app.kubernetes.io/version: "0.2.0"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: assay
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: assay
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
data:
  {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: assay:assay
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [""]
    resources: ["configmaps","endpoints","limitranges","namespaces","nodes","persistentvolumeclaims","persistentvolumes","pods","podtemplates","replicationcontrollers","resourcequotas","serviceaccounts","services"]
    verbs: [get, list, watch]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: ["mutatingadmissionpolicies","mutatingadmissionpolicybindings","mutatingwebhookconfigurations","validatingadmissionpolicies","validatingadmissionpolicybindings","validatingwebhookconfigurations"]
    verbs: [get, list, watch]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: ["customresourcedefinitions"]
    verbs: [get, list, watch]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: ["apiservices"]
    verbs: [get, list, watch]
  - apiGroups: ["apps"]
    resources: ["controllerrevisions","daemonsets","deployments","replicasets","statefulsets"]
    verbs: [get, list, watch]
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: [get, list, watch]
  - apiGroups: ["batch"]
    resources: ["cronjobs","jobs"]
    verbs: [get, list, watch]
  - apiGroups: ["certificates.k8s.io"]
    resources: ["certificatesigningrequests","clustertrustbundles","podcertificaterequests"]
    verbs: [get, list, watch]
  - apiGroups: ["discovery.k8s.io"]
    resources: ["endpointslices"]
    verbs: [get, list, watch]
  - apiGroups: ["flowcontrol.apiserver.k8s.io"]
    resources: ["flowschemas","prioritylevelconfigurations"]
    verbs: [get, list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingressclasses","ingresses","ipaddresses","networkpolicies","servicecidrs"]
    verbs: [get, list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: ["runtimeclasses"]
    verbs: [get, list, watch]
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: [get, list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: ["clusterrolebindings","clusterroles","rolebindings","roles"]
    verbs: [get, list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: ["deviceclasses","devicetaintrules","resourceclaims","resourceclaimtemplates","resourceslices"]
    verbs: [get, list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: ["priorityclasses"]
    verbs: [get, list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: ["csidrivers","csinodes","csistoragecapacities","storageclasses","volumeattachments","volumeattributesclasses"]
    verbs: [get, list, watch]
  - apiGroups: ["storagemigration.k8s.io"]
    resources: ["storageversionmigrations"]
    verbs: [get, list, watch]
  - apiGroups: ["argoproj.io"]
    resources: ["rollouts"]
    verbs: [get, list, watch]
  - apiGroups: ["apps.openshift.io"]
    resources: ["deploymentconfigs"]
    verbs: [get, list, watch]
  - apiGroups: ["serving.knative.dev"]
    resources: ["services"]
    verbs: [get, list, watch]
  - apiGroups: ["keda.sh"]
    resources: ["scaledjobs"]
    verbs: [get, list, watch]
  - apiGroups: ["apps.kruise.io"]
    resources: ["broadcastjobs","clonesets","daemonsets","statefulsets"]
    verbs: [get, list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: ["gateways","grpcroutes","httproutes","listenersets","referencegrants","tcproutes","tlsroutes","udproutes"]
    verbs: [get, list, watch]
  - apiGroups: ["elbv2.k8s.aws","eks.amazonaws.com"]
    resources: ["ingressclassparams"]
    verbs: [get, list, watch]
  - apiGroups: ["cilium.io"]
    resources: ["ciliumclusterwidenetworkpolicies","ciliumnetworkpolicies"]
    verbs: [get, list, watch]
  - apiGroups: ["crd.projectcalico.org","projectcalico.org"]
    resources: ["globalnetworkpolicies","networkpolicies"]
    verbs: [get, list, watch]
  - apiGroups: ["route.openshift.io"]
    resources: ["routes"]
    verbs: [get, list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: ["clusterclasses"]
    verbs: [get, list, watch]
  - apiGroups: ["kubeassay.io"]
    resources: ["auditexceptions","auditpolicies"]
    verbs: [get, list, watch]
  - apiGroups: ["templates.gatekeeper.sh"]
    resources: ["constrainttemplates"]
    verbs: [get, list, watch]
  - apiGroups: ["config.gatekeeper.sh"]
    resources: ["configs"]
    verbs: [get, list, watch]
  - apiGroups: ["expansion.gatekeeper.sh"]
    resources: ["expansiontemplate"]
    verbs: [get, list, watch]
  - apiGroups: ["constraints.gatekeeper.sh","mutations.gatekeeper.sh"]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: ["policies.kyverno.io"]
    resources: ["validatingpolicies","namespacedvalidatingpolicies","policyexceptions","mutatingpolicies","namespacedmutatingpolicies","generatingpolicies","namespacedgeneratingpolicies","deletingpolicies","namespaceddeletingpolicies","imagevalidatingpolicies","namespacedimagevalidatingpolicies"]
    verbs: [get, list, watch]
  - apiGroups: ["kyverno.io"]
    resources: ["clusterpolicies","policies","policyexceptions","cleanuppolicies","clustercleanuppolicies"]
    verbs: [get, list, watch]
  - apiGroups: ["aquasecurity.github.io"]
    resources: ["vulnerabilityreports"]
    verbs: [get, list, watch]
  - apiGroups: ["wgpolicyk8s.io"]
    resources: ["clusterpolicyreports","policyreports"]
    verbs: [get, list, watch]
  - apiGroups: ["openreports.io"]
    resources: ["clusterreports","reports"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: assay:assay
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "assay:assay"}
subjects:
  - {kind: ServiceAccount, name: assay, namespace: "assay"}
---
apiVersion: v1
kind: Service
metadata:
  name: assay
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: assay-postgres
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: postgres
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: postgres
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: assay
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: assay
  template:
    metadata:
      labels:
        app.kubernetes.io/component: assay
        app.kubernetes.io/instance: assay
        app.kubernetes.io/name: assay
        app.kubernetes.io/version: 0.2.0
      annotations:
        checksum/config: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
    spec:
      serviceAccountName: assay
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: assay
          image: "localhost/assay:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:8080
            - "--schedule=*/15 * * * *"
            - "--retention=400d"
            - --prune
            - --pod-security=namespace
            - --builtin=all
            - --reports=trivy,policy-reports
            - --vulnerability-severity=high
            - --cluster-policies
            - --team-label=team
          env:
            - name: ASSAY_DATABASE_URL
              value: postgres://assay@assay-postgres:5432/assay?sslmode=disable
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: "assay", key: password}
            - name: ASSAY_TOKEN
              valueFrom:
                secretKeyRef: {name: "assay", key: token}
            - name: GOMEMLIMIT
              value: "2899102924"
          ports:
            - {name: http, containerPort: 8080}
          # /healthz asks neither the database nor the API server, so their outage restarts nothing.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 3Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/assay, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: assay}
        - name: tmp
          emptyDir: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: assay-postgres
  namespace: "assay"
  labels:
    app.kubernetes.io/name: assay
    app.kubernetes.io/instance: "assay"
    app.kubernetes.io/component: postgres
    app.kubernetes.io/version: "0.2.0"
spec:
  serviceName: assay-postgres
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      app.kubernetes.io/name: assay
      app.kubernetes.io/instance: "assay"
      app.kubernetes.io/component: postgres
  template:
    metadata:
      # With no version among the labels, an upgrade of assay does not restart Postgres.
      labels:
        app.kubernetes.io/component: postgres
        app.kubernetes.io/instance: assay
        app.kubernetes.io/name: assay
    spec:
      serviceAccountName: assay-postgres
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: postgres
          image: "docker.io/library/postgres:17.11"
          env:
            - {name: POSTGRES_USER, value: assay}
            - {name: POSTGRES_DB, value: assay}
            - {name: POSTGRES_INITDB_ARGS, value: --data-checksums --encoding=UTF8 --locale=C}
            # A folder below the mount, since Postgres must own it and a new volume may hold lost+found.
            - {name: PGDATA, value: /data/postgres}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: "assay", key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, --quiet, --host=127.0.0.1, --username=assay]}
            timeoutSeconds: 5
          # The port is open during crash recovery too, so a long recovery is not cut short.
          livenessProbe:
            tcpSocket: {port: postgres}
            initialDelaySeconds: 60
            periodSeconds: 30
            failureThreshold: 10
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: socket, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        # Parallel queries need more shared memory than a container's 64 MiB.
        - {name: shm, emptyDir: {medium: Memory}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: "10Gi"}
