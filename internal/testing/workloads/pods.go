package workloads

import (
	"crypto/sha256"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// replicas adds an owner's pods. adjust makes the changes that are particular to the owner's kind.
func (g *generator) replicas(owner Object, template *corev1.PodTemplateSpec, count int32, adjust func(*corev1.Pod, int)) {
	var fields []metav1.ManagedFieldsEntry
	for ordinal := range int(count) {
		g.pods++
		own := template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: own.ObjectMeta, Spec: own.Spec}
		pod.Namespace, pod.GenerateName, pod.OwnerReferences = owner.GetNamespace(), owner.GetName()+"-", controlledBy(owner)
		// The ordinal in the random part keeps names from colliding.
		pod.Name = fmt.Sprintf("%s%s%02d", pod.GenerateName, g.suffix(3), ordinal)
		if g.Unique {
			g.makeUnique(&pod.Spec)
		}
		g.admit(&pod.Spec)
		g.run(pod)
		adjust(pod, ordinal)
		// Working these out is most of the cost of a pod, and replicas' barely differ.
		pod.ManagedFields = fields
		g.add(pod, "v1", "Pod")
		fields = pod.ManagedFields
	}
}

func containersOf(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

func (g *generator) makeUnique(spec *corev1.PodSpec) {
	for container := range containersOf(spec) {
		container.Image = g.image(fmt.Sprintf("builds/%s-%d", container.Name, g.pods))
		container.Env = append(container.Env, corev1.EnvVar{Name: "SHARD", Value: fmt.Sprint(g.pods)})
		if requests := container.Resources.Requests; requests != nil {
			requests[corev1.ResourceMemory] = *resource.NewQuantity(int64(65536+g.pods)<<10, resource.BinarySI)
		}
	}
}

// admit adds what the API server's default admission plug-ins add to a pod.
func (g *generator) admit(spec *corev1.PodSpec) {
	if spec.ServiceAccountName == "" {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = "default", "default"
	}
	spec.EnableServiceLinks, spec.Priority, spec.PreemptionPolicy = new(true), new(int32(0)), new(corev1.PreemptLowerPriority)
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		})
	}
	if mount := spec.AutomountServiceAccountToken; mount != nil && !*mount {
		return
	}
	name := "kube-api-access-" + g.suffix(5)
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		DefaultMode: new(int32(0o644)),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"},
				Items:                []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{
				Items: []corev1.DownwardAPIVolumeFile{{Path: "namespace", FieldRef: fieldSource("metadata.namespace").FieldRef}},
			}},
		},
	}}})
	for container := range containersOf(spec) {
		container.VolumeMounts = append(container.VolumeMounts,
			corev1.VolumeMount{Name: name, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"})
	}
}

// run does what the scheduler and a kubelet would.
func (g *generator) run(pod *corev1.Pod) {
	node := g.random.IntN(g.Pods/podsPerNode + 3)
	pod.Spec.NodeName = fmt.Sprintf("node-%d", node)
	hostIP := fmt.Sprintf("10.0.%d.%d", node>>8, node&255)
	podIP := fmt.Sprintf("10.%d.%d.%d", 128+g.pods>>16, g.pods>>8&255, g.pods&255)
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, StartTime: new(created()), QOSClass: corev1.PodQOSBestEffort,
		HostIP: hostIP, HostIPs: []corev1.HostIP{{IP: hostIP}}, PodIP: podIP, PodIPs: []corev1.PodIP{{IP: podIP}},
	}
	for container := range containersOf(&pod.Spec) {
		if container.Resources.Requests != nil {
			pod.Status.QOSClass = corev1.PodQOSBurstable
		}
	}
	for _, condition := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: created()})
	}
	pod.Status.InitContainerStatuses = g.statuses(pod.Spec.InitContainers)
	pod.Status.ContainerStatuses = g.statuses(pod.Spec.Containers)
	complete(pod.Status.InitContainerStatuses)
}

func (g *generator) statuses(containers []corev1.Container) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for _, container := range containers {
		statuses = append(statuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: true, Started: new(true),
			ImageID: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image))), ContainerID: "containerd://" + g.hex(64),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: created()}},
		})
	}
	return statuses
}

func finish(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	complete(pod.Status.ContainerStatuses)
}

func complete(statuses []corev1.ContainerStatus) {
	for i := range statuses {
		statuses[i].Started = new(false)
		statuses[i].State = corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: created(), FinishedAt: created()},
		}
	}
}
