apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: no-readiness-probe}
spec:
  severity: low
  description: A server with no readiness probe gets traffic before it can answer, and a broken rollout goes on.
  remediation: Add a readinessProbe to the container that serves.
  match:
    kinds:
      - {apiGroups: [""], kinds: [Pod, ReplicationController]}
      - {apiGroups: [apps], kinds: [DaemonSet, Deployment, ReplicaSet, StatefulSet]}
  variables:
    # A container whose only ports are for monitoring serves nobody.
    - name: serving
      expression: |
        podSpec.containers.filter(c,
          !c.?ports.orValue([]).all(p, p.?name.orValue('').matches('metrics|health|probe|pprof'))).map(c, c.name)
  rules:
    - name: containers
      expression: |
        podSpec.?restartPolicy.orValue('Always') != 'Always'
        || podSpec.containers.exists(c, has(c.readinessProbe))
        || size(variables.serving) == 0
      message: the pod has ports, and no container has a readiness probe
      itemsExpression: variables.serving
