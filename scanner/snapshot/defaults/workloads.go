package defaults

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func replicationController(o *corev1.ReplicationController) {
	fill(&o.Spec.Replicas, 1)
	if o.Spec.Template == nil {
		return
	}
	if len(o.Spec.Selector) == 0 {
		o.Spec.Selector = o.Spec.Template.Labels
	}
	if len(o.Labels) == 0 {
		o.Labels = o.Spec.Template.Labels
	}
	podSpec(&o.Spec.Template.Spec)
}

func deployment(o *appsv1.Deployment) {
	fill(&o.Spec.Replicas, 1)
	fill(&o.Spec.RevisionHistoryLimit, 10)
	fill(&o.Spec.ProgressDeadlineSeconds, 600)
	strategy := &o.Spec.Strategy
	if set(&strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		fill(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		fill(&strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
		fill(&strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
	}
	podSpec(&o.Spec.Template.Spec)
}

func statefulSet(o *appsv1.StatefulSet) {
	fill(&o.Spec.Replicas, 1)
	fill(&o.Spec.RevisionHistoryLimit, 10)
	set(&o.Spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &o.Spec.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		fill(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		fill(&strategy.RollingUpdate.Partition, 0)
	}
	fill(&o.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	set(&o.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	set(&o.Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range o.Spec.VolumeClaimTemplates {
		claim(&o.Spec.VolumeClaimTemplates[i])
	}
	podSpec(&o.Spec.Template.Spec)
}

func daemonSet(o *appsv1.DaemonSet) {
	fill(&o.Spec.RevisionHistoryLimit, 10)
	strategy := &o.Spec.UpdateStrategy
	if set(&strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType); strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		fill(&strategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		fill(&strategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
		fill(&strategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
	}
	podSpec(&o.Spec.Template.Spec)
}

func job(o *batchv1.Job) {
	spec := &o.Spec
	if spec.Parallelism == nil {
		fill(&spec.Completions, 1)
	}
	fill(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		fill(&spec.BackoffLimit, math.MaxInt32)
	}
	fill(&spec.BackoffLimit, 6)
	fill(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	fill(&spec.Suspend, false)
	fill(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		fill(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	fill(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	if len(o.Labels) == 0 {
		o.Labels = spec.Template.Labels
	}
	podSpec(&spec.Template.Spec)
}

func cronJob(o *batchv1.CronJob) {
	set(&o.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	fill(&o.Spec.Suspend, false)
	fill(&o.Spec.SuccessfulJobsHistoryLimit, 3)
	fill(&o.Spec.FailedJobsHistoryLimit, 1)
	podSpec(&o.Spec.JobTemplate.Spec.Template.Spec)
}

func autoscaler(o *autoscalingv2.HorizontalPodAutoscaler) {
	fill(&o.Spec.MinReplicas, 1)
	if len(o.Spec.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))}
		o.Spec.Metrics = []autoscalingv2.MetricSpec{{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
		}}
	}
}
