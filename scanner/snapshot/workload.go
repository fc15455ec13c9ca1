package snapshot

import (
	"bytes"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// PodPath gives the keys that lead to the metadata and spec of the pods that a type describes:
// none for a Pod, the template's for a workload. It reports false for any other type.
func (t *Type) PodPath() ([]string, bool) {
	switch [2]string{t.Group, t.Kind} {
	case [2]string{"", "Pod"}:
		return nil, true
	case [2]string{"", "PodTemplate"}:
		return []string{"template"}, true
	case [2]string{"", "ReplicationController"}, [2]string{"batch", "Job"}, [2]string{"apps", "Deployment"},
		[2]string{"apps", "ReplicaSet"}, [2]string{"apps", "StatefulSet"}, [2]string{"apps", "DaemonSet"},
		[2]string{"extensions", "Deployment"}, [2]string{"extensions", "ReplicaSet"}, [2]string{"extensions", "DaemonSet"}:
		return []string{"spec", "template"}, true
	case [2]string{"batch", "CronJob"}:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	}
	return nil, false
}

// IsWorkload reports whether the type is a Pod or holds a pod template.
func (t *Type) IsWorkload() bool {
	_, ok := t.PodPath()
	return ok
}

// IsPod reports whether this is the core Pod type.
func (t *Type) IsPod() bool { return t.Group == "" && t.Kind == "Pod" }

// lifecycle works out Object.Idle and Object.Scheduled.
func lifecycle(t *Type, decoded runtime.Object) (idle, scheduled bool) {
	if t.Kind != "Pod" && t.Kind != "Job" && t.Kind != "ReplicaSet" {
		return false, false
	}
	typed, err := Typed(decoded)
	if err != nil {
		return false, false // Not a workload that Kubernetes would run; its policies report that.
	}
	switch o := typed.(type) {
	case *corev1.Pod:
		return o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed, placedByScheduler(o)
	case *appsv1.ReplicaSet:
		return o.Spec.Replicas != nil && *o.Spec.Replicas == 0, false
	case *batchv1.Job:
		return slices.ContainsFunc(o.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
		}), false
	}
	return false, false
}

// placedByScheduler relies on a binding leaving no managed field. A pod without a UID was never
// stored, so its node name is its author's.
func placedByScheduler(pod *corev1.Pod) bool {
	return pod.Spec.NodeName != "" && pod.UID != "" && !slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
}
