apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: labelled}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  validations:
    - expression: |
        // The owner is who gets paged.
        has(object.metadata.labels.owner)
    - expression: |
        // This one is excepted by the name that version 0.1 gave it.
        has(object.metadata.labels.tier)
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: paused}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.spec{paused: true}}"}}]
---
apiVersion: kubeassay.io/v1alpha1
kind: AuditException
metadata: {name: no-tier}
spec: {policies: [labelled], rules: [validation-4ebc32f2], reason: It has no tier., permanent: true}
