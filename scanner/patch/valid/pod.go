package valid

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// pod is a Pod or a template, and the faults found in it so far.
type pod struct {
	faults
	annotations, spec, context node
	containers                 []node
}

func containersOf(spec node) []node {
	return append(spec.list("initContainers"), spec.list("containers")...)
}

// podFaults takes the volume claim templates of a StatefulSet too, as its containers may mount them.
func podFaults(given node, claims []node) []string {
	spec := given.child("spec")
	p := &pod{annotations: given.child("metadata", "annotations"), spec: spec, context: spec.child("securityContext"), containers: containersOf(spec)}
	p.addRepeats("containers", p.containers, "name")
	p.checkVolumes(claims)
	p.checkNamespaces()
	p.checkPorts()
	p.checkSystem()
	p.checkHostProcess()
	p.checkProfiles()
	for _, container := range p.containers {
		p.checkPrivileges(container)
	}
	if spec.text("dnsPolicy") == "None" && !spec.has("dnsConfig", "nameservers") {
		p.add("the dnsPolicy None needs a name server in dnsConfig")
	}
	for _, container := range spec.list("initContainers") {
		if container.text("restartPolicy") != "Always" && container.count("livenessProbe", "readinessProbe", "startupProbe", "lifecycle") > 0 {
			p.add("init container %q is not a sidecar, so it can have no probes or hooks", container.text("name"))
		}
	}
	return p.faults
}

// setting is a container's own value in its security context, or else the pod's.
func (p *pod) setting(container node, path ...string) any {
	if own := container.child("securityContext").at(path...); own != nil {
		return own
	}
	return p.context.at(path...)
}

func (p *pod) checkPrivileges(container node) {
	name := container.text("name")
	context := container.child("securityContext")
	if context.isFalse("allowPrivilegeEscalation") && context.isTrue("privileged") {
		p.add("container %q is privileged, which the API server refuses beside allowPrivilegeEscalation: false", name)
	}
	if context.isFalse("allowPrivilegeEscalation") && slices.Contains(context.values("capabilities", "add"), any("CAP_SYS_ADMIN")) {
		p.add("container %q adds CAP_SYS_ADMIN, which the API server refuses beside allowPrivilegeEscalation: false", name)
	}
	for _, mount := range container.list("volumeMounts") {
		if mount.text("mountPropagation") == "Bidirectional" && !context.isTrue("privileged") {
			p.add("container %q has Bidirectional mount propagation, which the API server allows only to a privileged container", name)
		}
	}
	if context.text("procMount") == "Unmasked" && !p.spec.isFalse("hostUsers") {
		p.add("container %q has an unmasked /proc, which needs hostUsers: false", name)
	}
	if p.setting(container, "runAsNonRoot") == true && p.setting(container, "runAsUser") == int64(0) {
		p.add("container %q runs as user 0, so with runAsNonRoot it would never start", name)
	}
	userName, _ := p.setting(container, "windowsOptions", "runAsUserName").(string)
	if p.setting(container, "runAsNonRoot") == true && strings.EqualFold(userName, "ContainerAdministrator") {
		p.add("container %q runs as ContainerAdministrator, so with runAsNonRoot it would never start", name)
	}
}

func (p *pod) checkVolumes(claims []node) {
	volumes := p.spec.list("volumes")
	p.addRepeats("volumes", volumes, "name")
	for _, container := range p.containers {
		for _, mount := range append(container.list("volumeMounts"), container.list("volumeDevices")...) {
			name := mount.text("name")
			if !slices.ContainsFunc(volumes, func(volume node) bool { return volume.text("name") == name }) &&
				!slices.ContainsFunc(claims, func(claim node) bool { return claim.text("metadata", "name") == name }) {
				p.add("container %q mounts %q, which is not a volume of the pod", container.text("name"), name)
			}
		}
	}
}

func (p *pod) checkNamespaces() {
	if p.spec.isTrue("hostPID") && p.spec.isTrue("shareProcessNamespace") {
		p.add("shareProcessNamespace and hostPID cannot both be true")
	}
	if p.spec.isFalse("hostUsers") {
		for _, namespace := range []string{"hostNetwork", "hostPID", "hostIPC"} {
			if p.spec.isTrue(namespace) {
				p.add("a pod with %s cannot have hostUsers: false", namespace)
			}
		}
		if slices.ContainsFunc(p.containers, func(container node) bool { return container.has("volumeDevices") }) {
			p.add("a pod with volumeDevices cannot have hostUsers: false")
		}
	}
	sysctls := p.context.list("sysctls")
	p.addRepeats("sysctls", sysctls, "name")
	for _, sysctl := range sysctls {
		name := strings.ReplaceAll(sysctl.text("name"), "/", ".")
		ofIPC := slices.ContainsFunc([]string{"kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if strings.HasPrefix(name, "net.") && p.spec.isTrue("hostNetwork") || ofIPC && p.spec.isTrue("hostIPC") {
			p.add("the sysctl %q cannot be set in a namespace of the node", name)
		}
	}
}

func (p *pod) checkPorts() {
	type hostPort struct {
		address, protocol string
		number            int64
	}
	taken := map[hostPort]bool{}
	for _, container := range p.spec.list("containers") {
		for _, port := range container.list("ports") {
			used := hostPort{port.text("hostIP"), cmp.Or(port.text("protocol"), "TCP"), port.number("hostPort")}
			if p.spec.isTrue("hostNetwork") {
				used.number = cmp.Or(used.number, port.number("containerPort"))
				if used.number != port.number("containerPort") {
					p.add("with hostNetwork, host port %d must equal its containerPort", used.number)
				}
			}
			if used.number != 0 && taken[used] {
				p.add("host port %d would be taken twice", used.number)
			}
			taken[used] = true
		}
	}
}

// futilePorts objects where a patch takes host ports from a pod that stays on the node's network.
func futilePorts(before, after node) []string {
	if !after.isTrue("hostNetwork") {
		return nil
	}
	setBefore, unsetBefore := countHostPorts(before)
	setAfter, unsetAfter := countHostPorts(after)
	if setAfter < setBefore && unsetAfter > unsetBefore {
		return []string{"with hostNetwork, the API server makes each container port a host port again"}
	}
	return nil
}

func countHostPorts(spec node) (set, unset int) {
	for _, container := range containersOf(spec) {
		for _, port := range container.list("ports") {
			if port.number("hostPort") != 0 {
				set++
			} else {
				unset++
			}
		}
	}
	return set, unset
}

// checkProfiles holds the AppArmor and seccomp fields to the annotations that came before them.
func (p *pod) checkProfiles() {
	if len(p.annotations) == 0 {
		return
	}
	check := func(key string, profile node) {
		annotation := strings.Replace(p.annotations.text(key), "docker/default", "runtime/default", 1)
		want := map[string]string{
			"Unconfined": "unconfined", "RuntimeDefault": "runtime/default", "Localhost": "localhost/" + profile.text("localhostProfile"),
		}[profile.text("type")]
		if p.annotations[key] != nil && profile != nil && annotation != want {
			p.add("the annotation %s and the profile in the security context must agree", key)
		}
	}
	check(corev1.SeccompPodAnnotationKey, p.context.child("seccompProfile"))
	for _, container := range p.containers {
		name := container.text("name")
		check(corev1.SeccompContainerAnnotationKeyPrefix+name, container.child("securityContext", "seccompProfile"))
		profile, _ := p.setting(container, "appArmorProfile").(map[string]any)
		check(corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+name, profile)
	}
	for key := range p.annotations {
		name, ofAppArmor := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
		if ofAppArmor && !slices.ContainsFunc(p.containers, func(container node) bool { return container.text("name") == name }) {
			p.add("the annotation %s names no container", key)
		}
	}
}
