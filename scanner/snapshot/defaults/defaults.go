// Package defaults fills in what an API server would before it judges or stores an object.
// A test compares it with a real server.
package defaults

import (
	"cmp"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Apply fills in the defaults of a built-in kind. It leaves other objects as they are.
func Apply(object runtime.Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		pod(o)
	case *corev1.PodTemplate:
		podSpec(&o.Template.Spec)
	case *corev1.ReplicationController:
		replicationController(o)
	case *appsv1.Deployment:
		deployment(o)
	case *appsv1.ReplicaSet:
		fill(&o.Spec.Replicas, 1)
		podSpec(&o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		statefulSet(o)
	case *appsv1.DaemonSet:
		daemonSet(o)
	case *batchv1.Job:
		job(o)
	case *batchv1.CronJob:
		cronJob(o)
	case *autoscalingv1.HorizontalPodAutoscaler:
		fill(&o.Spec.MinReplicas, 1)
	case *autoscalingv2.HorizontalPodAutoscaler:
		autoscaler(o)
	case *corev1.Service:
		service(o)
	case *corev1.Endpoints: //nolint:staticcheck // Deprecated, and still served.
		endpoints(o)
	case *discoveryv1.EndpointSlice:
		for i := range o.Ports {
			fill(&o.Ports[i].Name, "")
			fill(&o.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	case *networkingv1.NetworkPolicy:
		networkPolicy(o)
	case *corev1.Namespace:
		namespace(o)
	case *corev1.Secret:
		secret(o)
	case *corev1.LimitRange:
		limitRange(o)
	case *corev1.PersistentVolumeClaim:
		claim(o)
	case *corev1.PersistentVolume:
		persistentVolume(o)
	case *storagev1.StorageClass:
		fill(&o.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		fill(&o.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	case *schedulingv1.PriorityClass:
		fill(&o.PreemptionPolicy, corev1.PreemptLowerPriority)
	case *rbacv1.RoleBinding:
		binding(&o.RoleRef, o.Subjects)
	case *rbacv1.ClusterRoleBinding:
		binding(&o.RoleRef, o.Subjects)
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		for i := range o.Webhooks {
			w := &o.Webhooks[i]
			webhook{&w.FailurePolicy, &w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector, &w.TimeoutSeconds, w.Rules, w.ClientConfig.Service}.fill()
		}
	case *admissionregistrationv1.MutatingWebhookConfiguration:
		for i := range o.Webhooks {
			w := &o.Webhooks[i]
			webhook{&w.FailurePolicy, &w.MatchPolicy, &w.NamespaceSelector, &w.ObjectSelector, &w.TimeoutSeconds, w.Rules, w.ClientConfig.Service}.fill()
			fill(&w.ReinvocationPolicy, admissionregistrationv1.NeverReinvocationPolicy)
		}
	}
}

// fill sets an optional field that is absent.
func fill[T any](field **T, value T) {
	if *field == nil {
		*field = &value
	}
}

// set sets a plain field that is zero.
func set[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }
