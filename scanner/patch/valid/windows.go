package valid

import (
	"slices"
	"strings"
)

const (
	linuxPodSettings = "appArmorProfile seLinuxOptions seLinuxChangePolicy seccompProfile fsGroup fsGroupChangePolicy sysctls " +
		"runAsUser runAsGroup supplementalGroups supplementalGroupsPolicy"
	linuxContainerSettings = "appArmorProfile seLinuxOptions seccompProfile capabilities readOnlyRootFilesystem privileged " +
		"allowPrivilegeEscalation procMount runAsUser runAsGroup"
)

// checkSystem keeps the settings of one operating system out of a pod for the other. The API server
// refuses them where spec.os is set. Elsewhere they would clear a finding and protect nothing.
func (p *pod) checkSystem() {
	if p.spec.text("os", "name") == "linux" {
		if p.context.has("windowsOptions") || slices.ContainsFunc(p.containers, func(c node) bool { return c.has("securityContext", "windowsOptions") }) {
			p.add("a Linux pod cannot have windowsOptions")
		}
		return
	}
	if !p.runsOnWindows() {
		return
	}
	// With spec.os in the text, a patch that sets it is answerable for the settings that were there.
	pod := "a pod for Windows nodes"
	if p.spec.has("os") {
		pod = "a Windows pod"
	}
	for setting := range strings.FieldsSeq(linuxPodSettings) {
		if p.context.has(setting) {
			p.add("%s is for Linux, and this is %s", setting, pod)
		}
	}
	for _, setting := range []string{"hostUsers", "shareProcessNamespace"} {
		if p.spec.has(setting) {
			p.add("%s is for Linux, and this is %s", setting, pod)
		}
	}
	if p.spec.isTrue("hostPID") || p.spec.isTrue("hostIPC") {
		p.add("hostPID and hostIPC are for Linux, and this is %s", pod)
	}
	for _, container := range p.containers {
		for setting := range strings.FieldsSeq(linuxContainerSettings) {
			if container.has("securityContext", setting) {
				p.add("%s is for Linux, and container %q is in %s", setting, container.text("name"), pod)
			}
		}
	}
}

func (p *pod) runsOnWindows() bool {
	if p.spec.has("os") {
		return p.spec.text("os", "name") == "windows"
	}
	for label, value := range p.spec.child("nodeSelector") {
		if picksWindows(label, "In", []any{value}) {
			return true
		}
	}
	// A node must meet one of the terms, so each must pick Windows.
	terms := p.spec.list("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
	allowsOthers := func(term node) bool {
		return !slices.ContainsFunc(term.list("matchExpressions"), func(e node) bool { return picksWindows(e.text("key"), e.text("operator"), e.values("values")) })
	}
	return len(terms) > 0 && !slices.ContainsFunc(terms, allowsOthers) || slices.ContainsFunc(p.containers, p.isHostProcess)
}

// picksWindows reports whether only Windows nodes meet a requirement on a label.
func picksWindows(label, operator string, values []any) bool {
	switch label {
	case "node.kubernetes.io/windows-build":
		return operator == "In" || operator == "Exists"
	case "kubernetes.io/os", "beta.kubernetes.io/os":
		allowsLinux := slices.Contains(values, any("linux")) == (operator == "In")
		return (operator == "In" && slices.Contains(values, any("windows")) || operator == "NotIn") && !allowsLinux
	}
	return false
}

func (p *pod) isHostProcess(container node) bool {
	return p.setting(container, "windowsOptions", "hostProcess") == true
}

func (p *pod) checkHostProcess() {
	count := 0
	for _, container := range p.containers {
		if ofPod := p.context.at("windowsOptions", "hostProcess"); ofPod != nil && (ofPod == true) != p.isHostProcess(container) {
			p.add("container %q and its pod must agree on hostProcess", container.text("name"))
		}
		if p.isHostProcess(container) {
			count++
		}
	}
	if count > 0 && count < len(p.containers) {
		p.add("either all containers of a pod are HostProcess containers, or none")
	}
	if count > 0 && !p.spec.isTrue("hostNetwork") {
		p.add("the API server requires hostNetwork of a pod with HostProcess containers")
	}
}
