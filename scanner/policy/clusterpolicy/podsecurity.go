package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	standards "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// newestMinor is the last version of the Pod Security Standards that Kyverno 1.19 has.
const newestMinor = 34

// podSecurity is validate.podSecurity.
type podSecurity struct {
	// name is as in "baseline:latest".
	name       string
	checks     []standardCheck
	exclusions []exclusion
}

// standardCheck is one of the API server's checks, in the version that a rule asks for.
type standardCheck struct {
	id  string
	run standards.CheckPodFn
}

// exclusion exempts from one control the pod's own fields, or else the containers with certain images.
type exclusion struct {
	ControlName     string   `json:"controlName"`
	Images          []string `json:"images"`
	RestrictedField string   `json:"restrictedField"`
	Values          []string `json:"values"`
}

// checksOf gives the checks that make up a control.
func checksOf(control string) []string {
	return map[string][]string{
		"AppArmor":                 {"appArmorProfile"},
		"Capabilities":             {"capabilities_baseline", "capabilities_restricted"},
		"Host Namespaces":          {"hostNamespaces"},
		"Host Ports":               {"hostPorts"},
		"HostPath Volumes":         {"hostPathVolumes"},
		"HostProcess":              {"windowsHostProcess"},
		"Privilege Escalation":     {"allowPrivilegeEscalation"},
		"Privileged Containers":    {"privileged"},
		"/proc Mount Type":         {"procMount"},
		"Running as Non-root":      {"runAsNonRoot"},
		"Running as Non-root user": {"runAsUser"},
		"Seccomp":                  {"seccompProfile_baseline", "seccompProfile_restricted"},
		"SELinux":                  {"seLinuxOptions"},
		"Sysctls":                  {"sysctls"},
		"Volume Types":             {"restrictedVolumes"},
	}[control]
}

// podSecurity chooses checks as Kyverno does. A restricted one does not replace its baseline one, and
// one that is newer than the version runs in its first form.
func (c *compiler) podSecurity(path string, spec *podSecuritySpec) *podSecurity {
	level, err := api.ParseLevel(spec.Level)
	if err != nil {
		c.failf(path+".level", "%q is none of privileged, baseline and restricted", spec.Level)
	}
	written := cmp.Or(spec.Version, "latest")
	version, err := api.ParseVersion(written)
	if err != nil {
		c.failf(path+".version", "%q is neither latest nor a version like v1.34", written)
	}
	c.checkExclusions(path+".exclude", spec.Exclude)
	p := &podSecurity{name: spec.Level + ":" + written, exclusions: spec.Exclude}
	newest := api.MajorMinorVersion(1, newestMinor)
	for _, check := range standards.DefaultChecks() {
		if api.CompareLevels(check.Level, level) > 0 || newest.Older(check.Versions[0].MinimumVersion) {
			continue
		}
		chosen := check.Versions[0]
		for _, each := range check.Versions {
			if !version.Older(each.MinimumVersion) && !newest.Older(each.MinimumVersion) {
				chosen = each
			}
		}
		p.checks = append(p.checks, standardCheck{string(check.ID), chosen.CheckPod})
	}
	return p
}

func (c *compiler) checkExclusions(path string, exclusions []exclusion) {
	for i, given := range exclusions {
		at := fmt.Sprintf("%s[%d]", path, i)
		if checksOf(given.ControlName) == nil {
			c.failf(at+".controlName", "%q is not a control of the Pod Security Standards, such as Capabilities or Host Ports", given.ControlName)
		}
		if (given.RestrictedField == "") != (len(given.Values) == 0) {
			c.failf(at, "restrictedField and values go together")
		}
	}
}

// profileAnnotations are the only annotations that the checks read.
func profileAnnotations() []string {
	return []string{corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + "*", corev1.SeccompContainerAnnotationKeyPrefix + "*", corev1.SeccompPodAnnotationKey}
}

// markPodSecurity adds what the checks read, and returns the place of the annotations. It leaves out
// the volumes' names, in which replicas differ.
func markPodSecurity(object *fields.Set, t *snapshot.Type) (annotations *fields.Set) {
	path, _ := t.PodPath()
	pod := object.Field(path...)
	spec := pod.Field("spec")
	for _, field := range []string{"hostNetwork", "hostPID", "hostIPC", "hostUsers", "os", "securityContext"} {
		spec.Field(field).Whole()
	}
	for _, list := range containerLists() {
		container := spec.Field(list).Each()
		for _, field := range []string{"name", "image", "securityContext", "ports"} {
			container.Field(field).Whole()
		}
		for _, handler := range [][]string{{"livenessProbe"}, {"readinessProbe"}, {"startupProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"}} {
			container.Field(handler...).Field("httpGet", "host")
			container.Field(handler...).Field("tcpSocket", "host")
		}
	}
	volume := spec.Field("volumes").Each()
	volume.Field("hostPath").Whole()
	for field := range reflect.TypeFor[corev1.VolumeSource]().Fields() {
		volume.Field(jsonName(field))
	}
	return pod.Field("metadata", "annotations")
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

type decodedPod struct {
	pod *corev1.PodTemplateSpec
	err error
}

func podOf(in *policy.Input) (*corev1.PodTemplateSpec, error) {
	decoded := policy.Form(in, func(in *policy.Input) decodedPod {
		path, isWorkload := in.Object.Type.PodPath()
		if !isWorkload {
			return decodedPod{err: errors.New("podSecurity is only for pods and their controllers")}
		}
		pod := &corev1.PodTemplateSpec{}
		return decodedPod{pod, decode.Content(fields.At[map[string]any](in.Content(), path...), pod)}
	})
	return decoded.pod, decoded.err
}

// checkPodSecurity also returns the offenses that the rule's own exclusions leave.
func (e *evaluation) checkPodSecurity() (outcome, []offense) {
	if e.in.Operation() == "DELETE" {
		return outcome{status: vacuous}, nil
	}
	pod, err := podOf(e.in)
	if err != nil {
		return failure(err), nil
	}
	p := e.rule.podSecurity
	all := e.offensesOf(pod, p.checks)
	left := e.exclude(pod, all, p.exclusions)
	if len(left) == 0 {
		return outcome{status: passed}, nil
	}
	var faults []string
	for _, o := range left[:min(len(left), mostOffensesNamed)] {
		faults = append(faults, o.String())
	}
	if more := len(left) - len(faults); more > 0 {
		faults = append(faults, fmt.Sprintf("and %d more", more))
	}
	return outcome{status: failed, message: "it breaks Pod Security " + p.name + ": " + strings.Join(slices.Compact(faults), "; ")}, left
}

const mostOffensesNamed = 20

// exclude checks the excluded part of the pod alone, and drops one offense for each that it finds there.
func (e *evaluation) exclude(pod *corev1.PodTemplateSpec, offenses []offense, exclusions []exclusion) []offense {
	offenses = slices.Clone(offenses)
	for _, given := range exclusions {
		ids := checksOf(given.ControlName)
		checks := slices.DeleteFunc(slices.Clone(e.rule.podSecurity.checks), func(c standardCheck) bool { return !slices.Contains(ids, c.id) })
		for _, covered := range e.offensesOf(e.partOf(pod, given.Images), checks) {
			e.Work(sizes.Element * len(offenses))
			i := slices.IndexFunc(offenses, func(o offense) bool {
				return o.check == covered.check && o.field == covered.field && (len(given.Images) == 0 || o.container == covered.container) &&
					slices.Equal(o.values, covered.values)
			})
			if i >= 0 && e.allows(given, covered) {
				offenses = slices.Delete(offenses, i, i+1)
			}
		}
	}
	return offenses
}

func (e *evaluation) allows(given exclusion, o offense) bool {
	if given.RestrictedField == "" {
		return true
	}
	return given.RestrictedField == o.field && !slices.ContainsFunc(o.values, func(value string) bool { return !e.anyMatches(given.Values, value) })
}

func (e *evaluation) anyMatches(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return meteredWildcard(e.Evaluator, pattern, text) })
}

// partOf gives the containers with certain images, or without images all the rest. As in Kyverno, the
// rest has one container that sets nothing, so it also covers one that leaves a setting to the pod.
func (e *evaluation) partOf(pod *corev1.PodTemplateSpec, images []string) *corev1.PodTemplateSpec {
	if len(images) == 0 {
		rest := *pod
		rest.Spec.Containers = []corev1.Container{{}}
		rest.Spec.InitContainers = nil
		rest.Spec.EphemeralContainers = nil
		return &rest
	}
	isOther := func(c corev1.Container) bool { return !e.anyMatches(images, c.Image) }
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers:     slices.DeleteFunc(slices.Clone(pod.Spec.Containers), isOther),
		InitContainers: slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), isOther),
		EphemeralContainers: slices.DeleteFunc(slices.Clone(pod.Spec.EphemeralContainers), func(c corev1.EphemeralContainer) bool {
			return !e.anyMatches(images, c.Image)
		}),
	}}
}
