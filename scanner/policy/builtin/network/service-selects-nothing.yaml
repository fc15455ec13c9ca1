apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: service-selects-nothing}
spec:
  severity: low
  description: >-
    A Service that selects nothing is broken or forgotten, and any pod with the right labels can take its traffic.
  remediation: Correct the selector, or delete the Service.
  controls: ["nsa:remove-unused-components"]
  requiresCluster: true
  match:
    kinds:
      - {apiGroups: [""], kinds: [Service]}
  variables:
    - name: selector
      expression: object.spec.?selector.orValue({})
  rules:
    # A workload that is scaled to zero still counts. The likely Deployments come first, from an index.
    - name: selector
      expression: |
        size(variables.selector) == 0 || object.spec.?type.orValue('') == 'ExternalName'
        || size(lookup.labelled('pods', request.namespace, variables.selector)) > 0
        || (lookup.selecting('deployments.apps', request.namespace, 'spec.selector', variables.selector)
          + lookup.list('statefulsets.apps', request.namespace) + lookup.list('daemonsets.apps', request.namespace)
          + lookup.list('deployments.apps', request.namespace))
          .exists(w, variables.selector.all(key, value, w.spec.template.metadata.?labels[?key] == optional.of(value)))
      message: its selector matches no pod and no workload
