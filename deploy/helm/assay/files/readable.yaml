# What the scanner may get, list and watch: the built-in kinds except Secrets, Events and Leases,
# then custom workloads, what exposes and isolates workloads, ClusterClass and the policy kinds.
- apiGroups: [""]
  resources: [configmaps, endpoints, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, podtemplates,
    replicationcontrollers, resourcequotas, serviceaccounts, services]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations,
    validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
- {apiGroups: [apiregistration.k8s.io], resources: [apiservices]}
- {apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
- {apiGroups: [batch], resources: [cronjobs, jobs]}
- {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests, clustertrustbundles, podcertificaterequests]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices]}
- {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas, prioritylevelconfigurations]}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses, ipaddresses, networkpolicies, servicecidrs]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses]}
- {apiGroups: [policy], resources: [poddisruptionbudgets]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, clusterroles, rolebindings, roles]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses]}
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments, volumeattributesclasses]
- {apiGroups: [storagemigration.k8s.io], resources: [storageversionmigrations]}

- {apiGroups: [argoproj.io], resources: [rollouts]}
- {apiGroups: [apps.openshift.io], resources: [deploymentconfigs]}
- {apiGroups: [serving.knative.dev], resources: [services]}
- {apiGroups: [keda.sh], resources: [scaledjobs]}
- {apiGroups: [apps.kruise.io], resources: [broadcastjobs, clonesets, daemonsets, statefulsets]}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
- {apiGroups: [elbv2.k8s.aws, eks.amazonaws.com], resources: [ingressclassparams]}
- {apiGroups: [cilium.io], resources: [ciliumclusterwidenetworkpolicies, ciliumnetworkpolicies]}
- {apiGroups: [crd.projectcalico.org, projectcalico.org], resources: [globalnetworkpolicies, networkpolicies]}
- {apiGroups: [route.openshift.io], resources: [routes]}
- {apiGroups: [cluster.x-k8s.io], resources: [clusterclasses]}
- {apiGroups: [kubeassay.io], resources: [auditexceptions, auditpolicies]}
- {apiGroups: [templates.gatekeeper.sh], resources: [constrainttemplates]}
- {apiGroups: [config.gatekeeper.sh], resources: [configs]}
- {apiGroups: [expansion.gatekeeper.sh], resources: [expansiontemplate]}
# Each template makes a kind of its own among the constraints.
- {apiGroups: [constraints.gatekeeper.sh, mutations.gatekeeper.sh], resources: ["*"]}
- apiGroups: [policies.kyverno.io]
  resources: [validatingpolicies, namespacedvalidatingpolicies, policyexceptions, mutatingpolicies, namespacedmutatingpolicies,
    generatingpolicies, namespacedgeneratingpolicies, deletingpolicies, namespaceddeletingpolicies,
    imagevalidatingpolicies, namespacedimagevalidatingpolicies]
- {apiGroups: [kyverno.io], resources: [clusterpolicies, policies, policyexceptions, cleanuppolicies, clustercleanuppolicies]}
# Other scanners' results. Trivy's other kinds are left out: its ExposedSecretReports quote what they found.
- {apiGroups: [aquasecurity.github.io], resources: [vulnerabilityreports]}
- {apiGroups: [wgpolicyk8s.io], resources: [clusterpolicyreports, policyreports]}
- {apiGroups: [openreports.io], resources: [clusterreports, reports]}
