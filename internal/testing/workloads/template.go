package workloads

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// template draws a pod template. About 45% meet the restricted level, and 10% break baseline.
func (g *generator) template(a *app, nodeAgent bool) corev1.PodTemplateSpec {
	spec := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyAlways, DNSPolicy: corev1.DNSClusterFirst, SchedulerName: corev1.DefaultSchedulerName,
		TerminationGracePeriodSeconds: new(int64(30)), SecurityContext: &corev1.PodSecurityContext{},
		Volumes: []corev1.Volume{
			{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: a.name}, DefaultMode: new(int32(0o644)),
			}}},
		},
	}
	names := []string{"app", "proxy", "logs", "metrics"}[:pick(g, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4)]
	for i, name := range names {
		spec.Containers = append(spec.Containers, g.container(a, name, int32(8080+i)))
	}
	if g.chance(15) {
		setup := g.container(a, "setup", 0)
		setup.Ports, setup.LivenessProbe, setup.ReadinessProbe = nil, nil, nil
		spec.InitContainers = []corev1.Container{setup}
	}
	if g.chance(70) {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = a.name, a.name
	}
	switch {
	case nodeAgent || g.chance(4):
		g.reachIntoHost(&spec)
	case g.chance(50):
		g.harden(&spec)
	}
	meta := metav1.ObjectMeta{Labels: a.meta().Labels, Annotations: map[string]string{"checksum/config": g.hex(64)}}
	return corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec}
}

func (g *generator) container(a *app, name string, port int32) corev1.Container {
	repository := "platform/" + name
	if name == "app" {
		repository = a.team + "/" + a.name
	}
	container := corev1.Container{
		Name: name, Image: g.image(repository), ImagePullPolicy: corev1.PullIfNotPresent,
		Args:  []string{fmt.Sprintf("--listen=:%d", port), "--config=/etc/app/config.yaml"},
		Ports: []corev1.ContainerPort{{Name: name, ContainerPort: port, Protocol: corev1.ProtocolTCP}},
		Env: []corev1.EnvVar{
			{Name: "LOG_LEVEL", Value: pick(g, "info", "info", "warn", "debug")},
			{Name: "SERVICE_NAME", Value: a.name},
			{Name: "POD_NAME", ValueFrom: fieldSource("metadata.name")},
			g.password(a),
		},
		VolumeMounts:           []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}, {Name: "config", MountPath: "/etc/app", ReadOnly: true}},
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
	}
	if strings.HasSuffix(container.Image, ":latest") {
		container.ImagePullPolicy = corev1.PullAlways
	}
	if g.chance(85) {
		container.Resources.Requests = quantities(pick(g, "50m", "100m", "250m", "500m"), pick(g, "64Mi", "128Mi", "256Mi"))
		if g.chance(75) {
			container.Resources.Limits = quantities(pick(g, "1", "2"), pick(g, "512Mi", "1Gi"))
		}
	}
	if g.chance(75) {
		container.LivenessProbe, container.ReadinessProbe = probe("/healthz", name), probe("/readyz", name)
	}
	return container
}

func (g *generator) image(repository string) string {
	image := pick(g, "registry.example.com/", "registry.example.com/", "mirror.example.org/") + repository
	if g.chance(8) {
		return image + ":latest"
	}
	image += fmt.Sprintf(":%d.%d.%d", 1+g.random.IntN(3), g.random.IntN(20), g.random.IntN(10))
	if g.chance(20) {
		image += "@sha256:" + g.hex(64)
	}
	return image
}

func (g *generator) password(a *app) corev1.EnvVar {
	if g.chance(2) {
		return corev1.EnvVar{Name: "DB_PASSWORD", Value: "sample-" + g.suffix(12)}
	}
	return corev1.EnvVar{Name: "DB_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: a.name}, Key: "password",
	}}}
}

func fieldSource(path string) *corev1.EnvVarSource {
	return &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}}
}

func quantities(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func probe(path, port string) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString(port), Scheme: corev1.URISchemeHTTP}},
		TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
	}
}

func (g *generator) harden(spec *corev1.PodSpec) {
	spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(10001)), RunAsGroup: new(int64(10001)), FSGroup: new(int64(10001)),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if g.chance(40) {
		spec.AutomountServiceAccountToken = new(false)
	}
	for container := range containersOf(spec) {
		container.SecurityContext = &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(g.chance(85)),
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}
	}
}

func (g *generator) reachIntoHost(spec *corev1.PodSpec) {
	first := &spec.Containers[0]
	switch g.random.IntN(4) {
	case 0:
		first.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	case 1:
		first.SecurityContext = &corev1.SecurityContext{Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}}}
	case 2:
		spec.HostPID = true
	default:
		source := &corev1.HostPathVolumeSource{Path: pick(g, "/var/log", "/var/log", "/run/containerd/containerd.sock"), Type: new(corev1.HostPathUnset)}
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: source}})
		first.VolumeMounts = append(first.VolumeMounts, corev1.VolumeMount{Name: "host", MountPath: "/host"})
	}
}
