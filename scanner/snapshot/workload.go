package snapshot

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Workload is a kind that is a Pod or holds a pod template.
type Workload struct {
	schema.GroupKind
	// PodPath has the keys that lead to the pod's metadata and spec.
	PodPath []string
	// Makes is the kind that the workload's controller creates. It is empty for a Pod and a PodTemplate.
	Makes schema.GroupKind
	// Obsolete is set for a group that only old manifests use.
	Obsolete bool
	// Custom is set for a kind that another project adds to Kubernetes.
	Custom bool
}

// workloads is the one table of these kinds. It is never changed.
var workloads = func() []Workload {
	kind := schema.ParseGroupKind
	template := []string{"spec", "template"}
	return []Workload{
		{GroupKind: kind("Pod")},
		{GroupKind: kind("PodTemplate"), PodPath: []string{"template"}},
		{GroupKind: kind("ReplicationController"), PodPath: template, Makes: kind("Pod")},
		{GroupKind: kind("Job.batch"), PodPath: template, Makes: kind("Pod")},
		{GroupKind: kind("CronJob.batch"), PodPath: []string{"spec", "jobTemplate", "spec", "template"}, Makes: kind("Job.batch")},
		{GroupKind: kind("ReplicaSet.apps"), PodPath: template, Makes: kind("Pod")},
		{GroupKind: kind("Deployment.apps"), PodPath: template, Makes: kind("ReplicaSet.apps")},
		{GroupKind: kind("StatefulSet.apps"), PodPath: template, Makes: kind("Pod")},
		{GroupKind: kind("DaemonSet.apps"), PodPath: template, Makes: kind("Pod")},
		{GroupKind: kind("ReplicaSet.extensions"), PodPath: template, Obsolete: true},
		{GroupKind: kind("Deployment.extensions"), PodPath: template, Obsolete: true},
		{GroupKind: kind("DaemonSet.extensions"), PodPath: template, Obsolete: true},

		{GroupKind: kind("Rollout.argoproj.io"), PodPath: template, Custom: true},
		{GroupKind: kind("DeploymentConfig.apps.openshift.io"), PodPath: template, Custom: true},
		{GroupKind: kind("Service.serving.knative.dev"), PodPath: template, Custom: true},
		{GroupKind: kind("ScaledJob.keda.sh"), PodPath: []string{"spec", "jobTargetRef", "template"}, Custom: true},
		{GroupKind: kind("BroadcastJob.apps.kruise.io"), PodPath: template, Custom: true},
		{GroupKind: kind("CloneSet.apps.kruise.io"), PodPath: template, Custom: true},
		{GroupKind: kind("DaemonSet.apps.kruise.io"), PodPath: template, Custom: true},
		{GroupKind: kind("StatefulSet.apps.kruise.io"), PodPath: template, Custom: true},
	}
}()

// Workloads lists the built-in kinds that today's clusters serve. Callers must not change a PodPath.
func Workloads() []Workload {
	return slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool { return w.Obsolete || w.Custom })
}

// TemplatePaths lists the PodPath of each kind but Pod. Callers must not change one.
func TemplatePaths() (paths [][]string) {
	for _, w := range workloads {
		if w.PodPath != nil {
			paths = append(paths, w.PodPath)
		}
	}
	return paths
}

func workloadOf(kind schema.GroupKind) *Workload {
	for i := range workloads {
		if workloads[i].GroupKind == kind {
			return &workloads[i]
		}
	}
	return nil
}

// PodPath gives the keys that lead to the metadata and spec of the pods that a type describes:
// none for a Pod, the template's for a workload. It reports false for any other type.
func (t *Type) PodPath() ([]string, bool) {
	if w := workloadOf(t.GroupKind()); w != nil {
		return w.PodPath, true
	}
	return nil, false
}

// IsWorkload reports whether the type is a Pod, or a built-in kind that holds a pod template.
func (t *Type) IsWorkload() bool {
	w := workloadOf(t.GroupKind())
	return w != nil && !w.Custom
}

// IsCustomWorkload reports whether the type is a custom kind that holds pod templates. Unlike a
// built-in one, it is always a top owner.
func (t *Type) IsCustomWorkload() bool {
	w := workloadOf(t.GroupKind())
	return w != nil && w.Custom || t.HoldsPods
}

// RunsPods reports whether the type is a Pod, or a kind of any project from which pods are made.
func (t *Type) RunsPods() bool {
	return t.IsWorkload() && t.Kind != "PodTemplate" || t.IsCustomWorkload()
}

// IsWorkloadGroup reports whether an API group is known to have a kind that runs pods.
func IsWorkloadGroup(group string) bool {
	return slices.ContainsFunc(workloads, func(w Workload) bool { return w.Group == group && !w.Obsolete })
}

// IsUsuallyOwned reports whether objects of the type are mostly made by controllers.
func (t *Type) IsUsuallyOwned() bool {
	return t.IsWorkload() && slices.ContainsFunc(workloads, func(w Workload) bool { return w.Makes.Kind == t.Kind })
}

// Dependents lists the kinds whose findings can roll up into an object of a kind. A custom resource
// can own any workload that runs.
func Dependents(kind schema.GroupKind) []schema.GroupKind {
	var dependents []schema.GroupKind
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		for w := workloadOf(kind); w != nil && !w.Makes.Empty(); w = workloadOf(w.Makes) {
			dependents = slices.Insert(dependents, 0, w.Makes)
		}
		return dependents
	}
	for _, w := range workloads {
		if w.Kind == "Pod" || !w.Makes.Empty() {
			dependents = append(dependents, w.GroupKind)
		}
	}
	return dependents
}

// IsPod reports whether this is the core Pod type.
func (t *Type) IsPod() bool { return t.Group == "" && t.Kind == "Pod" }
