package podsecurity

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

// pod is a pod or a template. Fixes aim at paths within it. Each changes only what its own check asks
// for, and the scanner drops one that does not clear the check, or that leaves the pod invalid.
type pod struct {
	metadata *metav1.ObjectMeta
	spec     *corev1.PodSpec
}

type operations = []finding.Operation

const (
	podContext     = "/spec/securityContext"
	runtimeDefault = `{"type":"RuntimeDefault"}`
)

// eachContainer gathers a fix for every container. The context is never nil.
func (p pod) eachContainer(fix func(path string, c *corev1.Container, context *corev1.SecurityContext) operations) operations {
	var all operations
	visit := func(list string, i int, c *corev1.Container) {
		context := c.SecurityContext
		if context == nil {
			context = &corev1.SecurityContext{}
		}
		all = append(all, fix("/spec/"+list+"/"+strconv.Itoa(i), c, context)...)
	}
	for i := range p.spec.InitContainers {
		visit("initContainers", i, &p.spec.InitContainers[i])
	}
	for i := range p.spec.Containers {
		visit("containers", i, &p.spec.Containers[i])
	}
	return all
}

// eachContext is eachContainer for a fix within the security context.
func (p pod) eachContext(fix func(path string, context *corev1.SecurityContext) operations) operations {
	return p.eachContainer(func(path string, _ *corev1.Container, context *corev1.SecurityContext) operations {
		return fix(path+"/securityContext", context)
	})
}

func (p pod) context() *corev1.PodSecurityContext {
	if p.spec.SecurityContext == nil {
		return &corev1.PodSecurityContext{}
	}
	return p.spec.SecurityContext
}

func when(needed bool, fix ...finding.Operation) operations {
	if needed {
		return fix
	}
	return nil
}

func is[T comparable](field *T, value T) bool { return field != nil && *field == value }

func dropPrivileged(p pod) operations {
	return p.eachContext(func(path string, c *corev1.SecurityContext) operations {
		return when(is(c.Privileged, true), patch.Set(path+"/privileged", "false"))
	})
}

func leaveHostNamespaces(p pod) operations {
	return slices.Concat(when(p.spec.HostNetwork, patch.Remove("/spec/hostNetwork")),
		when(p.spec.HostPID, patch.Remove("/spec/hostPID")), when(p.spec.HostIPC, patch.Remove("/spec/hostIPC")))
}

func dropHostPorts(p pod) operations {
	return p.eachContainer(func(path string, c *corev1.Container, _ *corev1.SecurityContext) (fix operations) {
		for i, port := range c.Ports {
			fix = append(fix, when(port.HostPort != 0, patch.Remove(path+"/ports/"+strconv.Itoa(i)+"/hostPort"))...)
		}
		return fix
	})
}

// dropProbeHosts names every place that can hold a host; removing what is absent does nothing.
func dropProbeHosts(p pod) operations {
	return p.eachContainer(func(path string, _ *corev1.Container, _ *corev1.SecurityContext) (fix operations) {
		for _, handler := range []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle/postStart", "lifecycle/preStop"} {
			fix = append(fix, patch.Remove(path+"/"+handler+"/httpGet/host"), patch.Remove(path+"/"+handler+"/tcpSocket/host"))
		}
		return fix
	})
}

func maskProc(p pod) operations {
	return p.eachContext(func(path string, c *corev1.SecurityContext) operations {
		return when(is(c.ProcMount, corev1.UnmaskedProcMount), patch.Remove(path+"/procMount"))
	})
}

func confineWithAppArmor(p pod) operations {
	confine := func(path string, profile *corev1.AppArmorProfile) operations {
		return when(profile != nil && profile.Type == corev1.AppArmorProfileTypeUnconfined, patch.Set(path+"/appArmorProfile", runtimeDefault))
	}
	fix := append(confine(podContext, p.context().AppArmorProfile),
		p.eachContext(func(path string, c *corev1.SecurityContext) operations { return confine(path, c.AppArmorProfile) })...)
	return append(fix, p.confineAnnotations(corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)...)
}

func confineWithSeccomp(p pod) operations {
	confine := func(path string, profile *corev1.SeccompProfile) operations {
		return when(profile != nil && profile.Type == corev1.SeccompProfileTypeUnconfined, patch.Set(path+"/seccompProfile", runtimeDefault))
	}
	fix := append(confine(podContext, p.context().SeccompProfile),
		p.eachContext(func(path string, c *corev1.SecurityContext) operations { return confine(path, c.SeccompProfile) })...)
	return append(fix, p.confineAnnotations(corev1.SeccompPodAnnotationKey, corev1.SeccompContainerAnnotationKeyPrefix)...)
}

// confineAnnotations serves the annotations that came before the profile fields, and must agree with them.
func (p pod) confineAnnotations(prefixes ...string) operations {
	var fix operations
	for key, value := range p.metadata.Annotations {
		if value == "unconfined" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			fix = append(fix, patch.Set(patch.Pointer("metadata", "annotations", key), `"runtime/default"`))
		}
	}
	slices.SortFunc(fix, func(a, b finding.Operation) int { return strings.Compare(a.Path, b.Path) })
	return fix
}

func requireSeccomp(p pod) operations {
	return append(when(p.context().SeccompProfile == nil, patch.Set(podContext+"/seccompProfile", runtimeDefault)), confineWithSeccomp(p)...)
}

func forbidEscalation(p pod) operations {
	return p.eachContext(func(path string, c *corev1.SecurityContext) operations {
		return when(!is(c.AllowPrivilegeEscalation, false), patch.Set(path+"/allowPrivilegeEscalation", "false"))
	})
}

func requireNonRoot(p pod) operations {
	return append(when(!is(p.context().RunAsNonRoot, true), patch.Set(podContext+"/runAsNonRoot", "true")),
		p.eachContext(func(path string, c *corev1.SecurityContext) operations {
			return when(is(c.RunAsNonRoot, false), patch.Set(path+"/runAsNonRoot", "true"))
		})...)
}

func leaveRootUser(p pod) operations {
	const nobodyInParticular = "65532"
	return append(when(is(p.context().RunAsUser, 0), patch.Set(podContext+"/runAsUser", nobodyInParticular)),
		p.eachContext(func(path string, c *corev1.SecurityContext) operations {
			return when(is(c.RunAsUser, 0), patch.Set(path+"/runAsUser", nobodyInParticular))
		})...)
}

func dropUnusualCapabilities(p pod) operations {
	usual := []corev1.Capability{
		"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
	}
	return p.eachContext(func(path string, c *corev1.SecurityContext) operations {
		return keepCapabilities(path, c, func(name corev1.Capability) bool { return slices.Contains(usual, name) })
	})
}

func dropAllCapabilities(p pod) operations {
	return p.eachContext(func(path string, c *corev1.SecurityContext) operations {
		return append(when(c.Capabilities == nil || !slices.Contains(c.Capabilities.Drop, "ALL"), patch.Set(path+"/capabilities/drop", `["ALL"]`)),
			keepCapabilities(path, c, func(name corev1.Capability) bool { return name == "NET_BIND_SERVICE" })...)
	})
}

// keepCapabilities cuts the added capabilities down to those that may stay.
func keepCapabilities(path string, c *corev1.SecurityContext, stays func(corev1.Capability) bool) operations {
	if c.Capabilities == nil {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(c.Capabilities.Add), func(name corev1.Capability) bool { return !stays(name) })
	switch len(kept) {
	case len(c.Capabilities.Add):
		return nil
	case 0:
		return operations{patch.Remove(path + "/capabilities/add")}
	}
	encoded, _ := json.Marshal(kept) // A list of text always encodes.
	return operations{patch.Set(path+"/capabilities/add", string(encoded))}
}
