apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: gateway-open-to-all}
spec:
  severity: medium
  description: >-
    Whoever can make a route in any namespace can publish a service through this Gateway, and take over its hosts' paths.
  remediation: Set from to Same, or to a Selector on a label that tenants cannot set.
  controls: ["nsa:namespaces"]
  match:
    kinds:
      - {apiGroups: [gateway.networking.k8s.io], kinds: [Gateway, ListenerSet]}
  variables:
    # What each listener admits, and which ListenerSets the Gateway does.
    - name: open
      expression: |
        (object.?spec.?listeners.orValue([]).map(l, [dyn('listener ' + l.name), l.?allowedRoutes.?namespaces.orValue({})])
          + [[dyn('allowedListeners'), object.?spec.?allowedListeners.?namespaces.orValue({})]])
        .filter(pair, pair[1].?from.orValue('') == 'All'
          || pair[1].?from.orValue('') == 'Selector' && has(pair[1].selector)
            && pair[1].selector.all(field, size(pair[1].selector[field]) == 0))
        .map(pair, string(pair[0]))
  rules:
    - name: listeners
      expression: size(variables.open) == 0
      messageExpression: |
        'every namespace can attach to ' + variables.open.join(', ')
      itemsExpression: variables.open
