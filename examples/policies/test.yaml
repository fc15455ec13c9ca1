# Run with: assay policy test examples/policies
apiVersion: kubeassay.io/v1alpha1
kind: AuditTest
metadata: {name: example-policies}
spec:
  policies: [vap.yaml, mutating.yaml, gatekeeper.yaml, kyverno.yaml]
  objects:
    - apiVersion: v1
      kind: Pod
      metadata: {name: careless}
      spec: {containers: [{name: app, image: "app:latest"}]}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: careful}
      spec:
        replicas: 2
        template:
          spec:
            containers:
              - name: app
                image: app:1.4.2
                resources: {limits: {memory: 1Gi}}
                securityContext: {readOnlyRootFilesystem: true}
  expect:
    - {policy: sized-containers, kind: Pod, name: careless, result: fail, message: no memory limit in app}
    - {policy: sized-containers, kind: Deployment, name: careful, result: pass}
    - {policy: two-replicas, kind: Pod, name: careless, result: not-matched}
    - {policy: two-replicas, kind: Deployment, name: careful, result: pass}
    - {policy: always-pull, kind: Deployment, name: careful, result: fail, message: imagePullPolicy}
    - {policy: fixed-tags, kind: Pod, name: careless, result: fail}
    - {policy: read-only-root, kind: Pod, name: careless, result: fail}
    - {policy: read-only-root, kind: Deployment, name: careful, result: pass}
