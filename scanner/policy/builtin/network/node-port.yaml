apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: node-port}
spec:
  severity: medium
  description: A NodePort opens a port on every node, past any Ingress and its authentication.
  remediation: Use a ClusterIP Service behind an Ingress or a load balancer.
  controls: ["nsa:worker-node-segmentation"]
  match:
    kinds:
      - {apiGroups: [""], kinds: [Service]}
  rules:
    # The items are the Service's own ports, as the server chooses a node port anew each time.
    - name: spec
      expression: object.spec.?type.orValue('') != 'NodePort'
      message: the Service is of type NodePort
      itemsExpression: object.spec.?ports.orValue([]).map(p, string(p.port) + '/' + p.?protocol.orValue('TCP'))
