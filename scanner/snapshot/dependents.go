package snapshot

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// IsUsuallyOwned reports whether objects of the type are mostly made by controllers.
func (t *Type) IsUsuallyOwned() bool {
	return t.IsWorkload() && (t.Kind == "Pod" || t.Kind == "ReplicaSet" || t.Kind == "Job")
}

// Dependents lists the kinds whose findings can roll up into an object of a kind.
func Dependents(kind schema.GroupKind) []schema.GroupKind {
	pod, job, replicaSet := schema.GroupKind{Kind: "Pod"}, schema.GroupKind{Group: "batch", Kind: "Job"}, schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	switch kind.String() {
	case "Deployment.apps":
		return []schema.GroupKind{pod, replicaSet}
	case "CronJob.batch":
		return []schema.GroupKind{pod, job}
	case "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "ReplicationController":
		return []schema.GroupKind{pod}
	}
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		return nil
	}
	return []schema.GroupKind{
		pod, job, replicaSet, {Kind: "ReplicationController"}, {Group: "batch", Kind: "CronJob"},
		{Group: "apps", Kind: "Deployment"}, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"},
	}
}
