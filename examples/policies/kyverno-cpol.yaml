# Kyverno's older kind. Like the newer one, it is applied to the templates of controllers as well.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: cpu-requests
  annotations:
    policies.kyverno.io/severity: low
spec:
  rules:
    - name: each-container
      match:
        any:
          - resources: {kinds: [Pod]}
      validate:
        message: It requests no CPU.
        foreach:
          - list: request.object.spec.[initContainers, containers][]
            pattern:
              resources:
                requests: {cpu: "?*"}
