apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec: {podSelector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: on-host, labels: {expect: pass}}
spec: {hostNetwork: true, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: unlabelled, labels: {expect: fail}}
spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outbound}
spec: {podSelector: {matchLabels: {app: outbound}}, policyTypes: [Egress]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: outbound, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: outbound}}
  template:
    metadata: {labels: {app: outbound}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: denied}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny, namespace: denied}
spec: {podSelector: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: unlabelled, namespace: denied, labels: {expect: pass}}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: no-policy-at-all}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: said-of-its-namespace, namespace: no-policy-at-all, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: said-of-its-namespace}}
  template:
    metadata: {labels: {app: said-of-its-namespace}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata: {name: several}
specs: [{endpointSelector: {matchLabels: {"k8s:app": by-cilium}}, ingress: [{}]}, {endpointSelector: {matchLabels: {app: cilium-egress}}, egress: [{}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: by-cilium, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: by-cilium}}
  template:
    metadata: {labels: {app: by-cilium}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cilium-egress, labels: {expect: fail}}
spec:
  selector: {matchLabels: {app: cilium-egress}}
  template:
    metadata: {labels: {app: cilium-egress}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: crd.projectcalico.org/v1
kind: NetworkPolicy
metadata: {name: calico}
spec: {selector: "app in {'by-calico', 'other'} && !has(debug)"}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: by-calico, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: by-calico}}
  template:
    metadata: {labels: {app: by-calico}}
    spec: {containers: [{name: app, image: "app:1"}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: guarded, labels: {guard: calico}}
---
apiVersion: crd.projectcalico.org/v1
kind: GlobalNetworkPolicy
metadata: {name: accounts}
spec: {serviceAccountSelector: guard == 'calico'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: by-account, labels: {expect: pass}}
spec:
  selector: {matchLabels: {app: by-account}}
  template:
    metadata: {labels: {app: by-account}}
    spec: {serviceAccountName: guarded, containers: [{name: app, image: "app:1"}]}
