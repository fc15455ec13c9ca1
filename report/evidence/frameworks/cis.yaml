title: CIS Kubernetes Benchmark v1.12
note: >-
  Control numbers follow kube-bench's cis-1.12 profile. Titles are paraphrases, and the mapping to checks is
  model-labelled, not published by CIS. Section 5 calls for a person's judgement, so a result is evidence for it.
  Controls 5.2.2 to 5.2.12 ask for an admission policy; this report shows whether the objects that exist comply.
sections:
  - title: Hosts and control plane
    controls:
      - {id: "1", title: All controls on the control plane components, reach: none}
      - {id: "2", title: All controls on etcd, reach: none}
      - {id: "3", title: All controls on authentication and logging in the control plane, reach: none}
      - {id: "4", title: All controls on worker nodes, reach: none}
  - title: RBAC and service accounts
    controls:
      - {id: "5.1.1", title: Bind cluster-admin only where needed}
      - {id: "5.1.2", title: Limit who can read Secrets}
      - {id: "5.1.3", title: Avoid wildcards in RBAC rules}
      - {id: "5.1.4", title: Limit who can create pods}
      - {id: "5.1.5", title: Leave default service accounts unused}
      - {id: "5.1.6", title: Mount service account tokens only where needed}
      - {id: "5.1.7", title: "Keep users out of system:masters", reach: part}
      - {id: "5.1.8", title: "Limit the bind, impersonate and escalate verbs"}
      - {id: "5.1.9", title: Limit who can create PersistentVolumes}
      - {id: "5.1.10", title: Limit who can use nodes/proxy}
      - {id: "5.1.11", title: Limit who can approve certificate signing requests}
      - {id: "5.1.12", title: Limit access to admission webhook configurations}
      - {id: "5.1.13", title: Limit who can issue service account tokens}
  - title: Pod security
    controls:
      - {id: "5.2.1", title: Enforce a pod policy in every workload namespace, reach: part}
      - {id: "5.2.2", title: Restrict privileged containers}
      - {id: "5.2.3", title: Restrict hostPID}
      - {id: "5.2.4", title: Restrict hostIPC}
      - {id: "5.2.5", title: Restrict hostNetwork}
      - {id: "5.2.6", title: Restrict privilege escalation in containers, restricted: true}
      - {id: "5.2.7", title: Restrict containers that run as root, restricted: true}
      - {id: "5.2.8", title: Restrict the NET_RAW capability, restricted: true, note: "Pod Security checks all capabilities at once; each message says which are at fault."}
      - {id: "5.2.9", title: Restrict containers that keep Linux capabilities, restricted: true}
      - {id: "5.2.10", title: Restrict Windows HostProcess containers}
      - {id: "5.2.11", title: Restrict hostPath volumes}
      - {id: "5.2.12", title: Restrict host ports}
  - title: Network policies
    controls:
      - {id: "5.3.1", title: Run a network plugin that enforces NetworkPolicy, reach: none}
      - {id: "5.3.2", title: Give every namespace a NetworkPolicy}
  - title: Secrets
    controls:
      - {id: "5.4.1", title: "Pass Secrets in files, not in the environment"}
      - {id: "5.4.2", title: Weigh keeping secrets in an external store, reach: none}
  - title: Admission control
    controls:
      - {id: "5.5.1", title: Verify image origin at admission (ImagePolicyWebhook), reach: none}
  - title: General policies
    controls:
      - {id: "5.6.1", title: Separate resources with namespaces, reach: part}
      - {id: "5.6.2", title: Run pods with the runtime's default seccomp profile, restricted: true}
      - {id: "5.6.3", title: Give pods and containers a security context, restricted: true}
      - {id: "5.6.4", title: Keep resources out of the default namespace}
