apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: plain-credentials}
spec:
  revision: 1
  severity: high
  description: >-
    A credential in a pod spec can be read by everyone who may view the workload, and lands in Git and in backups.
  remediation: Change the credential, and keep the new one in a Secret.
  controls: ["nsa:credentials-in-secrets"]
  match:
    category: workloads
  variables:
    # Each container's name, with each variable or argument of it that holds a credential.
    - name: places
      expression: |
        containers.map(c,
          (c.?env.orValue([]).filter(e, has(e.value) && holdsCredential(e.name, string(e.value))).map(e, string(e.name))
            + credentialsInCommand(c.?command.orValue([]) + c.?args.orValue([])))
          .map(place, [string(c.name), place])).flatten()
  rules:
    # The message and the items name the place, and never the value.
    - name: containers
      expression: size(variables.places) == 0
      messageExpression: |
        'a credential is written out in ' + variables.places.map(p, p[1]).join(', ')
      itemsExpression: |
        variables.places.map(p, p[0] + ': ' + p[1])
