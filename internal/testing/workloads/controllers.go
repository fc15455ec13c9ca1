package workloads

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const nameLabel = "app.kubernetes.io/name"

// app is what the objects of one workload have in common.
type app struct {
	namespace, name, team string
	replicas              int32
	template              corev1.PodTemplateSpec
}

func (a *app) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.namespace, Name: a.name, Labels: map[string]string{
		nameLabel: a.name, "app.kubernetes.io/part-of": a.team, "app.kubernetes.io/managed-by": "Helm",
	}}
}

func (a *app) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{nameLabel: a.name}}
}

func (g *generator) workload(namespace *corev1.Namespace) {
	g.workloads++
	a := &app{
		namespace: namespace.Name,
		name:      fmt.Sprintf("%s-%d", pick(g, "api", "web", "worker", "cache", "gateway", "indexer", "mailer", "ledger", "queue", "sync"), g.workloads),
		team:      namespace.Labels["team"],
		replicas:  int32(min(pick(g, 1, 2, 2, 3, 3, 4, 6, 8, 12, 22), g.Pods-g.pods)),
	}
	kind := g.random.IntN(100)
	a.template = g.template(a, kind < 6)
	if g.RBAC {
		g.workloadAccess(a)
	}
	switch {
	case kind < 6:
		g.daemonSet(a)
	case kind < 16:
		g.cronJob(a)
		return
	case kind < 28:
		g.statefulSet(a)
	default:
		g.deployment(a)
	}
	if g.Network {
		g.network(a)
	}
}

func controlledBy(owner Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

func (g *generator) deployment(a *app) {
	quarter := intstr.FromString("25%")
	deployment := &appsv1.Deployment{
		ObjectMeta: a.meta(),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(a.replicas), Selector: a.selector(), Template: a.template,
			RevisionHistoryLimit: new(int32(10)), ProgressDeadlineSeconds: new(int32(600)),
			Strategy: appsv1.DeploymentStrategy{
				Type:          appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: &quarter, MaxSurge: &quarter},
			},
		},
		Status: appsv1.DeploymentStatus{
			ObservedGeneration: 1, Replicas: a.replicas, UpdatedReplicas: a.replicas, ReadyReplicas: a.replicas, AvailableReplicas: a.replicas,
		},
	}
	g.add(deployment, "apps/v1", "Deployment")
	if g.chance(25) {
		earlier := a.template.DeepCopy()
		earlier.Spec.Containers[0].Image = g.image(a.team + "/" + a.name)
		g.replicaSet(a, deployment, earlier, 0)
	}
	current := g.replicaSet(a, deployment, a.template.DeepCopy(), a.replicas)
	g.replicas(current, &current.Spec.Template, a.replicas, func(*corev1.Pod, int) {})
}

func (g *generator) replicaSet(a *app, owner Object, template *corev1.PodTemplateSpec, replicas int32) *appsv1.ReplicaSet {
	hash := g.suffix(10)
	selector := a.selector()
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: a.namespace, Name: a.name + "-" + hash, Labels: maps.Clone(template.Labels), OwnerReferences: controlledBy(owner),
		},
		Spec:   appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: selector, Template: *template},
		Status: appsv1.ReplicaSetStatus{Replicas: replicas, FullyLabeledReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas},
	}
	g.add(set, "apps/v1", "ReplicaSet")
	return set
}

func (g *generator) statefulSet(a *app) {
	set := &appsv1.StatefulSet{
		ObjectMeta: a.meta(),
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(a.replicas), Selector: a.selector(), Template: a.template, ServiceName: a.name,
			PodManagementPolicy: appsv1.OrderedReadyPodManagement, RevisionHistoryLimit: new(int32(10)),
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
		},
		Status: appsv1.StatefulSetStatus{Replicas: a.replicas, ReadyReplicas: a.replicas, AvailableReplicas: a.replicas},
	}
	g.add(set, "apps/v1", "StatefulSet")
	g.replicas(set, &a.template, a.replicas, func(pod *corev1.Pod, ordinal int) {
		pod.Name = fmt.Sprintf("%s-%d", a.name, ordinal)
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Labels[appsv1.PodIndexLabel] = fmt.Sprint(ordinal)
		pod.Spec.Hostname, pod.Spec.Subdomain = pod.Name, a.name
	})
}

func (g *generator) daemonSet(a *app) {
	set := &appsv1.DaemonSet{
		ObjectMeta: a.meta(),
		Spec: appsv1.DaemonSetSpec{
			Selector: a.selector(), Template: a.template, RevisionHistoryLimit: new(int32(10)),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		},
		Status: appsv1.DaemonSetStatus{CurrentNumberScheduled: a.replicas, DesiredNumberScheduled: a.replicas, NumberReady: a.replicas},
	}
	g.add(set, "apps/v1", "DaemonSet")
	g.replicas(set, &a.template, a.replicas, func(pod *corev1.Pod, _ int) {
		onItsNode := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{onItsNode}}},
			},
		}}
	})
}

// cronJob keeps up to three Jobs, of which only the newest still runs.
func (g *generator) cronJob(a *app) {
	a.template.Spec.RestartPolicy = corev1.RestartPolicyOnFailure
	cronJob := &batchv1.CronJob{
		ObjectMeta: a.meta(),
		Spec: batchv1.CronJobSpec{
			Schedule: fmt.Sprintf("%d * * * *", g.random.IntN(60)), ConcurrencyPolicy: batchv1.ForbidConcurrent, Suspend: new(false),
			SuccessfulJobsHistoryLimit: new(int32(3)), FailedJobsHistoryLimit: new(int32(1)),
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: a.template}},
		},
	}
	g.add(cronJob, "batch/v1", "CronJob")
	for run := min(a.replicas, 3); run > 0; run-- {
		job := &batchv1.Job{
			ObjectMeta: a.meta(),
			Spec:       batchv1.JobSpec{Template: *a.template.DeepCopy(), Parallelism: new(int32(1)), Completions: new(int32(1)), BackoffLimit: new(int32(6))},
		}
		job.Name, job.OwnerReferences = fmt.Sprintf("%s-%d", a.name, 29540000-60*run), controlledBy(cronJob)
		job.Spec.Template.Labels[batchv1.JobNameLabel] = job.Name
		g.add(job, "batch/v1", "Job")
		g.replicas(job, &job.Spec.Template, 1, func(pod *corev1.Pod, _ int) {
			if run > 1 {
				finish(pod)
			}
		})
	}
}
