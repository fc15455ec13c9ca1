title: NSA/CISA Kubernetes Hardening Guidance v1.0
note: >-
  The guidance does not number its recommendations. Their ids and titles here, and the mapping to checks, are
  model-labelled, not published by NSA or CISA.
sections:
  - title: Kubernetes Pod security
    controls:
      - {id: non-root-containers, title: Run applications as a non-root user and group, restricted: true}
      - {id: rootless-engines, title: Adopt rootless engines once they are stable, reach: none}
      - {id: immutable-filesystems, title: Make root file systems read-only}
      - {id: trusted-images, title: Build images from trusted repositories, reach: part}
      - {id: image-scanning, title: Scan images for flaws and bad settings, reach: part, checks: [vulnerabilities]}
      - {id: pod-security-enforcement, title: Enforce a minimum pod security level at admission, reach: part}
      - {id: privileged-containers, title: Forbid privileged containers}
      - {id: host-namespaces, title: "Forbid hostPID, hostIPC and hostNetwork"}
      - {id: host-paths, title: Forbid mounts of host paths}
      - {id: privilege-escalation, title: Forbid elevation to root, restricted: true}
      - {id: security-services, title: "Confine containers with SELinux, AppArmor and seccomp", restricted: true}
      - {id: service-account-tokens, title: Do not mount tokens that a pod does not need}
      - {id: container-isolation, title: Consider hypervisor-backed containers, reach: part}
  - title: Network separation and hardening
    controls:
      - {id: namespaces, title: Partition by namespace; keep user pods out of kube-system and kube-public, reach: part}
      - {id: network-policy-cni, title: Run a network plugin that enforces NetworkPolicy, reach: none}
      - {id: network-policies, title: Isolate pods with network policies}
      - {id: default-deny, title: Deny ingress and egress by default}
      - {id: resource-policies, title: Bound resource use with LimitRange and ResourceQuota}
      - {id: control-plane-access, title: Firewall the control plane and keep it off untrusted networks, reach: none}
      - {id: etcd-access, title: "Let only API servers reach etcd, over TLS", reach: none}
      - {id: kubeconfig-files, title: Guard kubeconfig files against reading and change, reach: none}
      - {id: worker-node-segmentation, title: Separate worker nodes from other networks, reach: part}
      - {id: encryption-in-transit, title: Use TLS 1.2 or 1.3 for all cluster traffic, reach: part}
      - {id: credentials-in-secrets, title: "Keep credentials in Secrets, not in configuration", reach: part}
      - {id: secrets-access, title: Limit access to Secrets with RBAC}
      - {id: secrets-encryption, title: Encrypt stored Secrets, reach: none}
      - {id: cloud-metadata, title: Block pods from cloud metadata services, reach: part}
  - title: Authentication and authorization
    controls:
      - {id: strong-authentication, title: Authenticate users by a strong method, reach: none}
      - {id: anonymous-access, title: Turn off anonymous requests, reach: part}
      - {id: rbac-enabled, title: "Authorize with RBAC, never AlwaysAllow", reach: part}
      - {id: rbac-least-privilege, title: Grant each subject only what it needs}
  - title: Log auditing
    controls:
      - {id: audit-logging, title: Turn on API audit logs with a policy, reach: none}
      - {id: environment-logging, title: "Log hosts, applications and the cloud too", reach: none}
      - {id: metrics-baseline, title: Record metrics and compare them with a baseline, reach: none}
      - {id: rbac-review, title: Review RBAC regularly and when administrators change, reach: none}
      - {id: log-persistence, title: Keep logs where they outlive pods and nodes, reach: none}
      - {id: syscall-auditing, title: Consider logging system calls, reach: none}
      - {id: siem-integration, title: Feed cluster logs to central analysis, reach: none}
      - {id: alerting, title: Alert on suspicious activity, reach: none}
      - {id: service-mesh, title: Consider a mesh for service logs and TLS, reach: none}
      - {id: log-fault-tolerance, title: Keep logging through outages and full disks, reach: none}
      - {id: intrusion-detection, title: Extend intrusion detection to the cluster, reach: none}
  - title: Upgrading and application security practices
    controls:
      - {id: patching, title: Apply security updates promptly, reach: part}
      - {id: cis-benchmarks, title: Follow and recheck the CIS benchmarks, reach: part}
      - {id: vulnerability-testing, title: Run regular vulnerability scans and penetration tests, reach: none}
      - {id: remove-unused-components, title: Remove components that are no longer needed, reach: part}
