package clusterpolicy

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// offense is a field that fails a Pod Security check, as an exclusion names it. The API server's
// checks say that only in a sentence.
type offense struct {
	check string
	// field has a star for each index, as in spec.containers[*].securityContext.privileged.
	field, container string
	// values are none where the field is missing, and for a kind of volume.
	values []string
}

// unsetValue is how an exclusion names an allowPrivilegeEscalation that a security context leaves out.
const unsetValue = "nil"

func (o offense) String() string {
	field := o.field
	if o.container != "" {
		field = strings.Replace(field, "*", o.container, 1)
	}
	if o.container != "" && (len(o.values) == 0 || o.values[0] == unsetValue) {
		return field + " is not set (" + o.check + ")"
	}
	if len(o.values) == 0 {
		return field + " (" + o.check + ")"
	}
	return field + " is " + strings.Join(o.values, ", ") + " (" + o.check + ")"
}

// offenseSearch finds the offenses against one check.
type offenseSearch struct {
	standardCheck
	pod *corev1.PodTemplateSpec
	// inherited are of containers that leave a setting to the pod. They count only where there is no other.
	found, inherited []offense
}

func (e *evaluation) offensesOf(pod *corev1.PodTemplateSpec, checks []standardCheck) []offense {
	var all []offense
	for _, check := range checks {
		e.Work(0)
		result := check.run(&pod.ObjectMeta, &pod.Spec)
		if result.Allowed {
			continue
		}
		s := &offenseSearch{standardCheck: check, pod: pod}
		s.inPod()
		s.inContainers("initContainers", pod.Spec.InitContainers)
		s.inContainers("containers", pod.Spec.Containers)
		for _, c := range pod.Spec.EphemeralContainers {
			s.inContainers("ephemeralContainers", []corev1.Container{corev1.Container(c.EphemeralContainerCommon)})
		}
		if len(s.found) == 0 {
			s.found = s.inherited
		}
		if len(s.found) == 0 { // No exclusion can name what this check objects to.
			s.add(result.ForbiddenDetail, "")
		}
		e.Allow(sizes.Map * len(s.found))
		all = append(all, s.found...)
	}
	return all
}

func (s *offenseSearch) add(field, container string, values ...string) {
	s.found = append(s.found, offense{s.id, field, container, values})
}

func (s *offenseSearch) addIf(offends bool, field, container string, values ...string) {
	if offends {
		s.add(field, container, values...)
	}
}

// refuses asks the check about one setting alone, since its lists of allowed values are private.
func (s *offenseSearch) refuses(spec corev1.PodSpec) bool {
	return !s.run(&metav1.ObjectMeta{}, &spec).Allowed
}

var digitsPattern = regexp.MustCompile(`\d+`)

func (s *offenseSearch) inPod() {
	spec := &s.pod.Spec
	context := cmp.Or(spec.SecurityContext, &corev1.PodSecurityContext{})
	s.inContext("spec.securityContext.", "", &corev1.SecurityContext{
		WindowsOptions: context.WindowsOptions, SELinuxOptions: context.SELinuxOptions, AppArmorProfile: context.AppArmorProfile,
		SeccompProfile: context.SeccompProfile, RunAsNonRoot: context.RunAsNonRoot, RunAsUser: context.RunAsUser,
	})
	switch s.id {
	case "hostNamespaces":
		s.addIf(spec.HostNetwork, "spec.hostNetwork", "", "true")
		s.addIf(spec.HostPID, "spec.hostPID", "", "true")
		s.addIf(spec.HostIPC, "spec.hostIPC", "", "true")
	case "sysctls":
		for _, sysctl := range context.Sysctls {
			alone := &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{sysctl}}
			s.addIf(s.refuses(corev1.PodSpec{SecurityContext: alone}), "spec.securityContext.sysctls[*].name", "", sysctl.Name)
		}
	case "hostPathVolumes", "restrictedVolumes":
		for _, volume := range spec.Volumes {
			s.inVolume(volume)
		}
	case "appArmorProfile", "seccompProfile_baseline":
		for _, key := range slices.Sorted(maps.Keys(s.pod.Annotations)) {
			_, container, _ := strings.Cut(key, "/")
			alone := &metav1.ObjectMeta{Annotations: map[string]string{key: s.pod.Annotations[key]}}
			offends := !s.run(alone, &corev1.PodSpec{Containers: []corev1.Container{{Name: container}}}).Allowed
			s.addIf(offends, "metadata.annotations["+digitsPattern.ReplaceAllString(key, "*")+"]", "", s.pod.Annotations[key])
		}
	}
}

func (s *offenseSearch) inVolume(volume corev1.Volume) {
	if !s.refuses(corev1.PodSpec{Volumes: []corev1.Volume{volume}}) {
		return
	}
	if s.id == "hostPathVolumes" {
		s.add("spec.volumes[*].hostPath", "", volume.HostPath.Path)
		return
	}
	kind := "unknown"
	for field, value := range reflect.ValueOf(volume.VolumeSource).Fields() {
		if !value.IsNil() {
			kind = jsonName(field)
		}
	}
	s.add("spec.volumes[*]."+kind, "")
}

// inContext is for the settings that both a pod and a container can have.
func (s *offenseSearch) inContext(path, container string, own *corev1.SecurityContext) {
	refuses := func(alone corev1.PodSecurityContext) bool { return s.refuses(corev1.PodSpec{SecurityContext: &alone}) }
	switch {
	case s.id == "windowsHostProcess":
		s.addIf(refuses(corev1.PodSecurityContext{WindowsOptions: own.WindowsOptions}), path+"windowsOptions.hostProcess", container, "true")
	case s.id == "runAsUser":
		s.addIf(refuses(corev1.PodSecurityContext{RunAsUser: own.RunAsUser}), path+"runAsUser", container, "0")
	case s.id == "runAsNonRoot":
		s.addIf(refuses(corev1.PodSecurityContext{RunAsNonRoot: own.RunAsNonRoot}), path+"runAsNonRoot", container, "false")
	case s.id == "appArmorProfile" && own.AppArmorProfile != nil:
		s.addIf(refuses(corev1.PodSecurityContext{AppArmorProfile: own.AppArmorProfile}), path+"appArmorProfile.type", container, string(own.AppArmorProfile.Type))
	case strings.HasPrefix(s.id, "seccompProfile") && own.SeccompProfile != nil:
		s.addIf(refuses(corev1.PodSecurityContext{SeccompProfile: own.SeccompProfile}), path+"seccompProfile.type", container, string(own.SeccompProfile.Type))
	case s.id == "seLinuxOptions" && own.SELinuxOptions != nil:
		options := own.SELinuxOptions
		s.addIf(refuses(corev1.PodSecurityContext{SELinuxOptions: &corev1.SELinuxOptions{Type: options.Type}}), path+"seLinuxOptions.type", container, options.Type)
		s.addIf(options.User != "", path+"seLinuxOptions.user", container, options.User)
		s.addIf(options.Role != "", path+"seLinuxOptions.role", container, options.Role)
	}
}

func (s *offenseSearch) inContainers(list string, containers []corev1.Container) {
	path := "spec." + list + "[*].securityContext."
	for _, c := range containers {
		own := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
		s.inContext(path, c.Name, own)
		offends := s.refuses(corev1.PodSpec{SecurityContext: s.pod.Spec.SecurityContext, Containers: []corev1.Container{c}})
		switch {
		case !offends:
		case s.id == "privileged":
			s.add(path+"privileged", c.Name, "true")
		case s.id == "procMount":
			s.add(path+"procMount", c.Name, string(*own.ProcMount))
		case s.id == "allowPrivilegeEscalation" && c.SecurityContext == nil:
			s.add(path+"allowPrivilegeEscalation", c.Name)
		case s.id == "allowPrivilegeEscalation" && own.AllowPrivilegeEscalation == nil:
			s.add(path+"allowPrivilegeEscalation", c.Name, unsetValue)
		case s.id == "allowPrivilegeEscalation":
			s.add(path+"allowPrivilegeEscalation", c.Name, "true")
		case s.id == "runAsNonRoot":
			s.inherited = append(s.inherited, offense{s.id, path + "runAsNonRoot", c.Name, nil})
		case s.id == "seccompProfile_restricted":
			s.inherited = append(s.inherited, offense{s.id, path + "seccompProfile.type", c.Name, nil})
		case strings.HasPrefix(s.id, "capabilities"):
			s.inCapabilities(path+"capabilities.", c.Name, cmp.Or(own.Capabilities, &corev1.Capabilities{}))
		case s.id == "hostPorts":
			for _, port := range c.Ports {
				s.addIf(port.HostPort != 0, "spec."+list+"[*].ports[*].hostPort", c.Name, strconv.Itoa(int(port.HostPort)))
			}
		}
	}
}

func (s *offenseSearch) inCapabilities(path, container string, capabilities *corev1.Capabilities) {
	var added, dropped []string
	for _, capability := range capabilities.Add {
		alone := &corev1.Capabilities{Add: []corev1.Capability{capability}, Drop: []corev1.Capability{"ALL"}}
		if s.refuses(corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: &corev1.SecurityContext{Capabilities: alone}}}}) {
			added = append(added, string(capability))
		}
	}
	for _, capability := range capabilities.Drop {
		dropped = append(dropped, string(capability))
	}
	s.addIf(s.id == "capabilities_restricted" && !slices.Contains(dropped, "ALL"), path+"drop", container, dropped...)
	s.addIf(len(added) > 0, path+"add", container, added...)
}
