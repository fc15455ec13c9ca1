title: Kubernetes Pod Security Standards
note: Each control is one check of k8s.io/pod-security-admission, the library that the API server enforces them with.
sections:
  - title: Baseline
    controls:
      - {id: baseline/appArmorProfile, title: AppArmor is not turned off}
      - {id: baseline/capabilities_baseline, title: No NET_RAW or non-default capability is added, replacedBy: restricted/capabilities_restricted}
      - {id: baseline/hostNamespaces, title: "No host PID, IPC or network namespace"}
      - {id: baseline/hostPathVolumes, title: No hostPath volumes, replacedBy: restricted/restrictedVolumes}
      - {id: baseline/hostPorts, title: No host ports}
      - {id: baseline/hostProbesAndHostLifecycle, title: Probes and lifecycle hooks name no host (1.34+)}
      - {id: baseline/privileged, title: No privileged containers}
      - {id: baseline/procMount, title: "/proc stays masked, user namespaces excepted", replacedBy: restricted/procMount_restricted}
      - {id: baseline/seLinuxOptions, title: Only allowed SELinux types; no custom user or role}
      - {id: baseline/seccompProfile_baseline, title: Seccomp is not Unconfined, replacedBy: restricted/seccompProfile_restricted}
      - {id: baseline/sysctls, title: Only safe sysctls}
      - {id: baseline/windowsHostProcess, title: No Windows HostProcess containers}
  - title: Restricted
    controls:
      - {id: restricted/allowPrivilegeEscalation, title: Privilege escalation is turned off, restricted: true}
      - {id: restricted/capabilities_restricted, title: Drop ALL; add only NET_BIND_SERVICE, restricted: true}
      - {id: restricted/procMount_restricted, title: "/proc stays masked, in user namespaces too (1.35+)", restricted: true}
      - {id: restricted/restrictedVolumes, title: Only allowed volume types, restricted: true}
      - {id: restricted/runAsNonRoot, title: runAsNonRoot is true, restricted: true}
      - {id: restricted/runAsUser, title: runAsUser is not 0, restricted: true}
      - {id: restricted/seccompProfile_restricted, title: Seccomp is RuntimeDefault or Localhost, restricted: true}
