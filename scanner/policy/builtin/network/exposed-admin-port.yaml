apiVersion: kubeassay.io/v1alpha1
kind: AuditPolicy
metadata: {name: exposed-admin-port}
spec:
  revision: 1
  severity: high
  description: A database or a remote shell behind an open load balancer is found and attacked within hours.
  remediation: Set loadBalancerSourceRanges, make the load balancer internal, or use a ClusterIP Service.
  match:
    kinds:
      - {apiGroups: [""], kinds: [Service]}
  variables:
    # Remote shells and desktops, file shares, Docker, etcd, the kubelet, and databases.
    - name: ports
      expression: |
        object.spec.?ports.orValue([]).filter(p, [p.port, p.?targetPort.orValue(0)].exists(port,
          port in [22, 23, 445, 1433, 1521, 2375, 2376, 2379, 3306, 3389, 5432, 5900, 6379, 9042, 9200, 10250, 11211,
            27017])).map(p, string(p.port))
  rules:
    - name: ports
      expression: size(variables.ports) == 0 || !isPublicLoadBalancer(object)
      messageExpression: |
        'a load balancer with no source ranges serves port ' + variables.ports.join(', ')
      itemsExpression: variables.ports
