apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-readiness-probe}
spec:
  revision: 1
  severity: low
  description: A server with no readiness probe gets traffic before it can answer, and a broken rollout goes on.
  remediation: Add a readinessProbe to the container that serves.
  match:
    category: workloads
  variables:
    # A container whose only ports are for monitoring serves nobody.
    - name: serving
      expression: |
        runningContainers.filter(c,
          !c.?ports.orValue([]).all(p, p.?name.orValue('').matches('metrics|health|probe|pprof'))).map(c, c.name)
  rules:
    # Knative adds a probe of its own.
    - name: containers
      expression: |
        object.kind.endsWith('Job') || podSpec.?restartPolicy.orValue('Always') != 'Always'
        || runningContainers.exists(c, has(c.readinessProbe))
        || size(variables.serving) == 0 || request.kind.group == 'serving.knative.dev'
      message: the pod has ports, and no container has a readiness probe
      itemsExpression: variables.serving
