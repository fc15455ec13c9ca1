package podsecurity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/scanner/finding"
)

// rule is what we add to one of the library's checks. Its name is the check's ID.
type rule struct {
	finding.Rule
	// detailSuffices is set where the check's detail is a whole sentence.
	detailSuffices bool
	// fix is nil where the remedy takes a person's judgement.
	fix func(pod) []finding.Operation
	// breaks is set where a pod that fails the check need not break all of its controls.
	breaks func(*corev1.PodSpec) []string

	check checks.CheckPodFn
}

// Rules describes every check, at any level and version.
func Rules() []finding.Rule {
	var described []finding.Rule
	for _, r := range rules() {
		described = append(described, r.Rule)
	}
	return described
}

func rules() []rule { return append(baselineRules(), restrictedRules()...) }

func newRule(level, name string, severity finding.Severity, description, remediation string, controls ...string) rule {
	return rule{Rule: finding.Rule{
		Name: name, Severity: severity, State: finding.Evaluated, Description: description, Remediation: remediation,
		Controls: append([]string{"pod-security:" + level + "/" + name}, controls...),
	}}
}

func (r rule) sentence() rule {
	r.detailSuffices = true
	return r
}

func (r rule) fixedBy(fix func(pod) []finding.Operation, caution string) rule {
	r.fix = fix
	r.Caution = caution
	return r
}

// onlyIf ties some of the rule's controls to a setting of the pod.
func (r rule) onlyIf(settings map[string]func(*corev1.PodSpec) bool) rule {
	r.breaks = func(spec *corev1.PodSpec) []string {
		return slices.DeleteFunc(slices.Clone(r.Controls), func(control string) bool {
			return settings[control] != nil && !settings[control](spec)
		})
	}
	return r
}

// ownControl is the check as a control of the Pod Security Standards.
func (r rule) ownControl() string { return r.Controls[0] }

func mountsHostPath(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil })
}

func baselineRules() []rule {
	const level = "baseline"
	return []rule{
		newRule(level, "privileged", finding.Critical, "A privileged container has all of the node's devices and capabilities.",
			"Remove securityContext.privileged, and add only the capabilities that the container needs.",
			"cis:5.2.2", "nsa:privileged-containers").sentence().
			fixedBy(dropPrivileged, "The container loses the node's devices and most capabilities."),
		newRule(level, "windowsHostProcess", finding.Critical, "A HostProcess container runs as a process of the Windows node.",
			"Remove securityContext.windowsOptions.hostProcess.", "cis:5.2.10", "nsa:privileged-containers").sentence(),
		newRule(level, "hostNamespaces", finding.High, "A pod in the node's namespaces sees its processes, memory or traffic.",
			"Remove hostNetwork, hostPID and hostIPC.", "cis:5.2.3", "cis:5.2.4", "cis:5.2.5", "nsa:host-namespaces").
			onlyIf(map[string]func(*corev1.PodSpec) bool{
				"cis:5.2.3": func(spec *corev1.PodSpec) bool { return spec.HostPID },
				"cis:5.2.4": func(spec *corev1.PodSpec) bool { return spec.HostIPC },
				"cis:5.2.5": func(spec *corev1.PodSpec) bool { return spec.HostNetwork },
			}).
			fixedBy(leaveHostNamespaces, "The pod gets its own address and the cluster's DNS, and no longer sees the node's processes."),
		newRule(level, "hostPathVolumes", finding.High, "A hostPath volume opens the node's file system to the pod.",
			"Use a persistent volume claim, a ConfigMap or an emptyDir in place of hostPath.", "cis:5.2.11", "nsa:host-paths"),
		newRule(level, "capabilities_baseline", finding.High, "Added capabilities give a container powers over the node's kernel.",
			"Remove the named capabilities from securityContext.capabilities.add.", "cis:5.2.8", "cis:5.2.9").sentence().
			fixedBy(dropUnusualCapabilities, "A process that uses one of these capabilities will be refused."),
		newRule(level, "hostPorts", finding.Medium, "A host port takes traffic on the node, past Services and their policies.",
			"Remove hostPort, and reach the pod through a Service.", "cis:5.2.12").
			fixedBy(dropHostPorts, "Clients that use the node's port lose the pod."),
		newRule(level, "hostProbesAndHostLifecycle", finding.Medium, "A probe or hook that names a host makes the kubelet call it.",
			"Remove host from probes and lifecycle handlers.").
			fixedBy(dropProbeHosts, "Probes and hooks go to the pod's own address."),
		newRule(level, "appArmorProfile", finding.Medium, "Turning AppArmor off removes a layer of confinement.",
			"Use the AppArmor profile RuntimeDefault or Localhost.", "nsa:security-services").sentence().
			fixedBy(confineWithAppArmor, "AppArmor may refuse what the process does today."),
		newRule(level, "seLinuxOptions", finding.Medium, "A custom SELinux user, role or type can escape confinement.",
			"Remove user and role from seLinuxOptions, and use a container type.", "nsa:security-services"),
		newRule(level, "procMount", finding.Medium, "An unmasked /proc exposes the node's kernel settings.",
			"Remove securityContext.procMount.").sentence().fixedBy(maskProc, "Tools that build containers may need an unmasked /proc."),
		newRule(level, "seccompProfile_baseline", finding.Medium, "An unconfined container may make any system call.",
			"Set seccompProfile.type to RuntimeDefault or Localhost.", "cis:5.6.2", "nsa:security-services").
			fixedBy(confineWithSeccomp, "The runtime's profile refuses some rare system calls."),
		newRule(level, "sysctls", finding.Medium, "An unsafe sysctl changes the kernel for every pod on the node.",
			"Remove the named sysctls, or set them on the node."),
	}
}

func restrictedRules() []rule {
	const level = "restricted"
	return []rule{
		newRule(level, "allowPrivilegeEscalation", finding.Medium, "A process can gain privileges through setuid programs.",
			"Set securityContext.allowPrivilegeEscalation to false in every container.", "cis:5.2.6", "nsa:privilege-escalation").sentence().
			fixedBy(forbidEscalation, "Setuid programs such as sudo stop working."),
		newRule(level, "capabilities_restricted", finding.Medium, "A container keeps capabilities that it is unlikely to need.",
			"Drop ALL capabilities in every container, and add back at most NET_BIND_SERVICE.",
			"cis:5.2.8", "cis:5.2.9", "nsa:pod-security-enforcement").sentence().
			fixedBy(dropAllCapabilities, "A process that changes file owners, switches users or binds a port below 1024 may fail."),
		newRule(level, "runAsNonRoot", finding.Medium, "Nothing keeps the container from running as root.",
			"Set securityContext.runAsNonRoot to true on the pod.", "cis:5.2.7", "nsa:non-root-containers").sentence().
			fixedBy(requireNonRoot, "An image whose user is root, or not a number, will not start until runAsUser is set."),
		newRule(level, "runAsUser", finding.Medium, "The container is told to run as root.",
			"Set securityContext.runAsUser to a user other than 0.", "cis:5.2.7", "nsa:non-root-containers").sentence().
			fixedBy(leaveRootUser, "The process runs as user 65532, and may lose access to its files."),
		newRule(level, "restrictedVolumes", finding.Medium, "The pod mounts storage directly, past persistent volume claims.",
			"Use a persistent volume claim, or a configMap, secret, emptyDir, projected or csi volume.", "cis:5.2.11", "nsa:host-paths").
			onlyIf(map[string]func(*corev1.PodSpec) bool{"cis:5.2.11": mountsHostPath, "nsa:host-paths": mountsHostPath}),
		newRule(level, "procMount_restricted", finding.Medium, "An unmasked /proc exposes the node's kernel settings.",
			"Remove securityContext.procMount.").sentence().fixedBy(maskProc, "Tools that build containers may need an unmasked /proc."),
		newRule(level, "seccompProfile_restricted", finding.Low, "Without a seccomp profile a container may make any system call.",
			"Set securityContext.seccompProfile.type to RuntimeDefault on the pod.", "cis:5.6.2", "nsa:security-services").sentence().
			fixedBy(requireSeccomp, "The runtime's profile refuses some rare system calls."),
	}
}
