apiVersion: v1
kind: Namespace
metadata: {name: guarded, labels: {expect: pass}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: guarded}
spec: {podSelector: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: unguarded, labels: {expect: fail}}
---
apiVersion: v1
kind: Namespace
metadata: {name: by-cilium, labels: {expect: pass}}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: deny, namespace: by-cilium}
spec: {endpointSelector: {}, ingress: [{}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: by-calico, labels: {expect: pass}}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: by-calico}
spec: {selector: all()}
---
apiVersion: v1
kind: Namespace
metadata: {name: by-label, labels: {expect: pass, guard: calico}}
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata: {name: guarded}
spec: {namespaceSelector: guard == 'calico'}
---
apiVersion: v1
kind: Namespace
metadata: {name: singled-out, labels: {expect: pass}}
---
apiVersion: cilium.io/v2
kind: CiliumClusterwideNetworkPolicy
metadata: {name: one-app}
spec: {endpointSelector: {matchLabels: {"k8s:io.kubernetes.pod.namespace": singled-out, app: db}}, ingress: [{}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: only-watched, labels: {expect: fail}}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: watch, namespace: only-watched}
spec: {endpointSelector: {}, enableDefaultDeny: {ingress: false}, ingress: [{fromEntities: [host]}]}
---
apiVersion: cilium.io/v2
kind: CiliumClusterwideNetworkPolicy
metadata: {name: nodes}
spec: {nodeSelector: {}, ingress: [{}]}
