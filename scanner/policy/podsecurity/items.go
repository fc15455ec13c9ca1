package podsecurity

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/policy"
)

// wholePod stands in an item for the pod's own security context. No container can have this name.
const wholePod = "(pod)"

// offenders gathers the items of a check that a pod has failed. The library words them only as a
// sentence. A pod that gets worse gains an item, and one that gets better gains none.
type offenders struct {
	check    *check
	metadata *metav1.ObjectMeta
	spec     *corev1.PodSpec
	items    []string
}

// itemsOf names what fails the check: containers and volumes, with the setting where it has several.
func itemsOf(c *check, metadata *metav1.ObjectMeta, spec *corev1.PodSpec) []string {
	o := offenders{check: c, metadata: metadata, spec: spec}
	o.addPod(cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{}))
	for i := range spec.InitContainers {
		o.addContainer(&spec.InitContainers[i])
	}
	for i := range spec.Containers {
		o.addContainer(&spec.Containers[i])
	}
	for i := range spec.EphemeralContainers {
		o.addContainer((*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return policy.BoundItems(o.items)
}

// addIf adds the item "name" or "name: setting".
func (o *offenders) addIf(offends bool, name string, setting ...string) {
	if !offends {
		return
	}
	if len(setting) > 0 {
		name += ": " + strings.Join(setting, " ")
	}
	o.items = append(o.items, name)
}

// refuses asks the check about a single setting, since its lists of allowed values are private and
// differ between versions.
func (o *offenders) refuses(context corev1.PodSecurityContext) bool {
	return !o.check.run(&metav1.ObjectMeta{}, &corev1.PodSpec{SecurityContext: &context}).Allowed
}

func (o *offenders) addPod(context *corev1.PodSecurityContext) {
	switch o.check.Name {
	case "hostNamespaces":
		o.addIf(o.spec.HostNetwork, "hostNetwork")
		o.addIf(o.spec.HostPID, "hostPID")
		o.addIf(o.spec.HostIPC, "hostIPC")
	case "hostPathVolumes", "restrictedVolumes":
		for _, volume := range o.spec.Volumes {
			o.addVolume(volume)
		}
	case "sysctls":
		for _, sysctl := range context.Sysctls {
			o.addIf(o.refuses(corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{sysctl}}), sysctl.Name)
		}
	case "windowsHostProcess":
		o.addIf(isHostProcess(context.WindowsOptions), wholePod)
	case "appArmorProfile":
		o.addAppArmor(wholePod, context.AppArmorProfile)
		o.addAnnotations()
	case "seLinuxOptions":
		o.addSELinux(wholePod, context.SELinuxOptions)
	case "seccompProfile_baseline", "seccompProfile_restricted":
		o.addSeccomp(wholePod, context.SeccompProfile)
		o.addAnnotations()
	case "runAsNonRoot":
		o.addIf(context.RunAsNonRoot != nil && !*context.RunAsNonRoot, wholePod)
	case "runAsUser":
		o.addIf(isRoot(context.RunAsUser), wholePod)
	}
}

func (o *offenders) addContainer(c *corev1.Container) {
	own := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	inherited := cmp.Or(o.spec.SecurityContext, &corev1.PodSecurityContext{})
	switch o.check.Name {
	case "privileged":
		o.addIf(isTrue(own.Privileged), c.Name)
	case "windowsHostProcess":
		o.addIf(isHostProcess(own.WindowsOptions) || isHostProcess(inherited.WindowsOptions), c.Name)
	case "allowPrivilegeEscalation":
		o.addIf(own.AllowPrivilegeEscalation == nil || *own.AllowPrivilegeEscalation, c.Name)
	case "runAsNonRoot":
		o.addIf(!isTrue(cmp.Or(own.RunAsNonRoot, inherited.RunAsNonRoot)), c.Name)
	case "runAsUser":
		o.addIf(isRoot(cmp.Or(own.RunAsUser, inherited.RunAsUser)), c.Name)
	case "procMount", "procMount_restricted":
		o.addIf(own.ProcMount != nil && *own.ProcMount != corev1.DefaultProcMount, c.Name)
	case "appArmorProfile":
		o.addAppArmor(c.Name, cmp.Or(own.AppArmorProfile, inherited.AppArmorProfile))
	case "seLinuxOptions":
		o.addSELinux(c.Name, cmp.Or(own.SELinuxOptions, inherited.SELinuxOptions))
	case "seccompProfile_baseline":
		o.addSeccomp(c.Name, cmp.Or(own.SeccompProfile, inherited.SeccompProfile))
	case "seccompProfile_restricted":
		profile := cmp.Or(own.SeccompProfile, inherited.SeccompProfile)
		o.addIf(profile == nil || !confines(profile.Type), c.Name)
		o.addSeccomp(c.Name, profile)
	case "capabilities_baseline":
		o.addCapabilities(c.Name, own.Capabilities)
	case "capabilities_restricted":
		o.addIf(own.Capabilities == nil || !slices.Contains(own.Capabilities.Drop, "ALL"), c.Name)
		o.addCapabilities(c.Name, own.Capabilities)
	case "hostPorts":
		o.addHostPorts(c)
	case "hostProbesAndHostLifecycle":
		o.addProbeHosts(c)
	case "hostPathVolumes", "restrictedVolumes":
		o.addWritableMounts(c)
	}
}

func (o *offenders) addVolume(volume corev1.Volume) {
	if volume.HostPath != nil {
		o.addIf(true, volume.Name, o.withoutPodName(volume.HostPath.Path))
		return
	}
	if o.check.run(&metav1.ObjectMeta{}, &corev1.PodSpec{Volumes: []corev1.Volume{volume}}).Allowed {
		return
	}
	source := reflect.ValueOf(volume.VolumeSource)
	for i := range source.NumField() {
		kind, _, _ := strings.Cut(source.Type().Field(i).Tag.Get("json"), ",")
		o.addIf(!source.Field(i).IsNil(), volume.Name, kind)
	}
}

// withoutPodName is for operators that give each of their pods a folder of the node.
func (o *offenders) withoutPodName(path string) string {
	if o.metadata.Name == "" || o.metadata.GenerateName == "" && len(o.metadata.OwnerReferences) == 0 {
		return path
	}
	folders := strings.Split(path, "/")
	for i, folder := range folders {
		if folder == o.metadata.Name && i > 1 { // A pod named "etc" must not disguise /etc.
			folders[i] = wholePod
		}
	}
	return strings.Join(folders, "/")
}

func (o *offenders) addWritableMounts(c *corev1.Container) {
	for _, mount := range c.VolumeMounts {
		isHostPath := slices.ContainsFunc(o.spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.HostPath != nil })
		o.addIf(isHostPath && !mount.ReadOnly, mount.Name, "writable by", c.Name)
	}
}

func (o *offenders) addCapabilities(name string, capabilities *corev1.Capabilities) {
	if capabilities == nil {
		return
	}
	for _, added := range capabilities.Add {
		alone := &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{added}, Drop: []corev1.Capability{"ALL"}}}
		result := o.check.run(&metav1.ObjectMeta{}, &corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: alone}}})
		o.addIf(!result.Allowed, name, string(added))
	}
}

func (o *offenders) addHostPorts(c *corev1.Container) {
	for _, port := range c.Ports {
		number := port.HostPort
		if o.spec.HostNetwork { // The server fills this in for a pod, and not for its template.
			number = cmp.Or(number, port.ContainerPort)
		}
		o.addIf(number != 0, c.Name, strconv.Itoa(int(number))+"/"+string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
	}
}

func (o *offenders) addProbeHosts(c *corev1.Container) {
	add := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		if get != nil {
			o.addIf(get.Host != "", c.Name, get.Host)
		}
		if socket != nil {
			o.addIf(socket.Host != "", c.Name, socket.Host)
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe != nil {
			add(probe.HTTPGet, probe.TCPSocket)
		}
	}
	lifecycle := cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
	for _, hook := range []*corev1.LifecycleHandler{lifecycle.PostStart, lifecycle.PreStop} {
		if hook != nil {
			add(hook.HTTPGet, hook.TCPSocket)
		}
	}
}

func (o *offenders) addSELinux(name string, options *corev1.SELinuxOptions) {
	if options == nil {
		return
	}
	o.addIf(options.User != "", name, "user", options.User)
	o.addIf(options.Role != "", name, "role", options.Role)
	o.addIf(o.refuses(corev1.PodSecurityContext{SELinuxOptions: &corev1.SELinuxOptions{Type: options.Type}}), name, "type", options.Type)
}

func (o *offenders) addAppArmor(name string, profile *corev1.AppArmorProfile) {
	if profile != nil {
		o.addIf(!confines(profile.Type), name, string(profile.Type))
	}
}

func (o *offenders) addSeccomp(name string, profile *corev1.SeccompProfile) {
	if profile != nil {
		o.addIf(!confines(profile.Type), name, string(profile.Type))
	}
}

// addAnnotations words a profile in an annotation as it does one in a field, because the server
// copies the one to the other in a pod, and not in its template.
func (o *offenders) addAnnotations() {
	for key, value := range o.metadata.Annotations {
		prefix, name, _ := strings.Cut(key, "/")
		if !strings.Contains(prefix, ".security.") {
			continue
		}
		alone := &metav1.ObjectMeta{Annotations: map[string]string{key: value}}
		container := corev1.Container{Name: name, SecurityContext: &corev1.SecurityContext{
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}}
		result := o.check.run(alone, &corev1.PodSpec{Containers: []corev1.Container{container}})
		if key == corev1.SeccompPodAnnotationKey {
			name = wholePod
		}
		o.addIf(!result.Allowed, name, "Unconfined")
	}
}

func confines[Type ~string](profile Type) bool {
	return profile == "RuntimeDefault" || profile == "Localhost"
}

func isTrue(setting *bool) bool { return setting != nil && *setting }

func isRoot(user *int64) bool { return user != nil && *user == 0 }

func isHostProcess(options *corev1.WindowsSecurityContextOptions) bool {
	return options != nil && isTrue(options.HostProcess)
}
