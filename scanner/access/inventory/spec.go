package inventory

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Spec is what a pod's spec says about reaching the pod, and about what it holds. Init and
// ephemeral containers count, and a volume counts only where it is mounted.
type Spec struct {
	Account string
	// Automount is the pod's own automountServiceAccountToken.
	Automount *bool
	// ProjectsToken is set where a projected token for the API server is mounted.
	ProjectsToken bool
	// Secrets are those in volumes and variables.
	Secrets []string
	Mounts  []Mount

	Privileged   bool
	Capabilities []string
	HostPID      bool
	HostNetwork  bool
	// HostPort is set where a port of the pod is open on its node.
	HostPort bool
	Stdin    bool

	Placement Placement
	// MeetsBaseline and MeetsEnforced say how it fares under Pod Security.
	MeetsBaseline, MeetsEnforced bool

	// digest tells specs apart, and orders them.
	digest [sha256.Size]byte
}

// Mount is a volume that is, or may be, a part of the node's files.
type Mount struct {
	// One of these is set. ClaimPrefix is for the claims that a StatefulSet makes.
	HostPath, Claim, ClaimPrefix string
	SubPath                      string
	Writable                     bool
	// AsNobody is set where the container can open only the node's files that everyone may.
	AsNobody bool
}

func newSpec(pod *corev1.PodSpec, claimPrefixes map[string]string) *Spec {
	s := &Spec{
		Account:   cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default"),
		Automount: pod.AutomountServiceAccountToken, HostPID: pod.HostPID, HostNetwork: pod.HostNetwork, Placement: newPlacement(pod),
	}
	if pod.SecurityContext != nil && isHostProcess(pod.SecurityContext.WindowsOptions) {
		s.Privileged = true
	}
	containers := slices.Concat(pod.InitContainers, pod.Containers)
	for _, ephemeral := range pod.EphemeralContainers {
		containers = append(containers, corev1.Container(ephemeral.EphemeralContainerCommon))
	}
	volumes := map[string]*corev1.VolumeSource{}
	for i := range pod.Volumes {
		volumes[pod.Volumes[i].Name] = &pod.Volumes[i].VolumeSource
	}
	for i := range containers {
		s.addContainer(&containers[i])
		for _, mount := range containers[i].VolumeMounts {
			seen := Mount{SubPath: mount.SubPath, Writable: !mount.ReadOnly, AsNobody: runsAsNobody(pod, &containers[i])}
			if prefix, found := claimPrefixes[mount.Name]; found {
				seen.ClaimPrefix = prefix
				s.Mounts = append(s.Mounts, seen)
			} else if volume := volumes[mount.Name]; volume != nil {
				s.addMount(seen, volume)
			}
		}
	}
	s.Secrets = slices.Compact(slices.Sorted(slices.Values(s.Secrets)))
	s.Capabilities = slices.Compact(slices.Sorted(slices.Values(s.Capabilities)))
	return s
}

// seal ends the making of a spec.
func (s *Spec) seal() *Spec {
	s.Placement.Key = ""
	placement, _ := json.Marshal(s.Placement) // Neither holds anything that JSON cannot.
	s.Placement.Key = string(placement)
	encoded, _ := json.Marshal(s)
	s.digest = sha256.Sum256(encoded)
	return s
}

func isHostProcess(options *corev1.WindowsSecurityContextOptions) bool {
	return options != nil && options.HostProcess != nil && *options.HostProcess
}

func (s *Spec) addContainer(c *corev1.Container) {
	s.Stdin = s.Stdin || c.Stdin
	for _, port := range c.Ports {
		s.HostPort = s.HostPort || port.HostPort != 0 || s.HostNetwork
	}
	if security := c.SecurityContext; security != nil {
		if security.Privileged != nil && *security.Privileged || isHostProcess(security.WindowsOptions) {
			s.Privileged = true
		}
		if security.Capabilities != nil {
			for _, added := range security.Capabilities.Add {
				s.Capabilities = append(s.Capabilities, capabilityName(added))
			}
		}
	}
	for _, variable := range c.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil && variable.ValueFrom.SecretKeyRef.Key == corev1.ServiceAccountTokenKey {
			s.Secrets = append(s.Secrets, variable.ValueFrom.SecretKeyRef.Name)
		}
	}
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil {
			s.Secrets = append(s.Secrets, from.SecretRef.Name)
		}
	}
}

// runsAsNobody needs the spec to say all of it, as an image's own user is not known. Any other user
// or group may be one that owns the runtime's socket on the node.
func runsAsNobody(pod *corev1.PodSpec, container *corev1.Container) bool {
	const nobody = 65534
	shared := cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	isNobody := func(id *int64) bool { return id != nil && *id == nobody }
	hasOtherGroups := len(shared.SupplementalGroups) > 0 || shared.FSGroup != nil && !isNobody(shared.FSGroup)
	mayEscalate := own.AllowPrivilegeEscalation == nil || *own.AllowPrivilegeEscalation
	return isNobody(cmp.Or(own.RunAsUser, shared.RunAsUser)) && isNobody(cmp.Or(own.RunAsGroup, shared.RunAsGroup)) &&
		!hasOtherGroups && !mayEscalate && !mayOverrideFileModes(own.Capabilities)
}

// mayOverrideFileModes counts the runtime's default capabilities too, which a program in the image can take up.
func mayOverrideFileModes(capabilities *corev1.Capabilities) bool {
	if capabilities == nil || !slices.Contains(capabilities.Drop, "ALL") {
		return true
	}
	return slices.ContainsFunc(capabilities.Add, func(added corev1.Capability) bool {
		return slices.Contains([]string{"ALL", "DAC_OVERRIDE", "DAC_READ_SEARCH", "SETGID", "SETUID", "SYS_ADMIN"}, capabilityName(added))
	})
}

func capabilityName(capability corev1.Capability) string {
	return strings.TrimPrefix(strings.ToUpper(string(capability)), "CAP_")
}

func (s *Spec) addMount(mount Mount, volume *corev1.VolumeSource) {
	switch {
	case volume.HostPath != nil:
		mount.HostPath = path.Join("/", volume.HostPath.Path)
		s.Mounts = append(s.Mounts, mount)
	case volume.PersistentVolumeClaim != nil:
		mount.Claim = volume.PersistentVolumeClaim.ClaimName
		mount.Writable = mount.Writable && !volume.PersistentVolumeClaim.ReadOnly
		s.Mounts = append(s.Mounts, mount)
	case volume.Secret != nil:
		s.addSecret(volume.Secret.SecretName, volume.Secret.Items)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				s.addSecret(source.Secret.Name, source.Secret.Items)
			}
			if source.ServiceAccountToken != nil && isForAPIServer(source.ServiceAccountToken.Audience) {
				s.ProjectsToken = true
			}
		}
	}
}

// addSecret passes over a volume that picks only other keys than the token, such as the CA's certificate.
func (s *Spec) addSecret(name string, items []corev1.KeyToPath) {
	if len(items) == 0 || slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return item.Key == corev1.ServiceAccountTokenKey }) {
		s.Secrets = append(s.Secrets, name)
	}
}

// isForAPIServer knows the audiences of a stock API server. Objects do not tell of any others.
func isForAPIServer(audience string) bool {
	host := strings.TrimPrefix(audience, "https://")
	return audience == "" || host == "kubernetes.default.svc" || host == "kubernetes.default.svc.cluster.local"
}
