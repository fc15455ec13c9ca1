package exposure

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/access/inventory"
)

// replicas has the ordinals of the StatefulSets' pods that a Service selects one by one, by the name
// of the StatefulSet. Under "" are those that are selected by their ordinal alone.
type replicas map[string][]string

func singledOut(entries []*Entry) replicas {
	r := replicas{}
	for _, entry := range entries {
		name := entry.Service.Selector[appsv1.StatefulSetPodNameLabel]
		ordinal := entry.Service.Selector[appsv1.PodIndexLabel]
		set := ""
		if dash := strings.LastIndex(name, "-"); dash > 0 {
			set = name[:dash]
			ordinal = name[dash+1:]
		}
		if inventory.IsNumbered(ordinal, "") && !slices.Contains(r[set], ordinal) {
			r[set] = append(r[set], ordinal)
		}
	}
	return r
}

// labelsOf adds the labels that a StatefulSet gives such pods. Its template lacks them, and the
// pod itself is not in files, and is gone for a moment whenever it moves.
func (r replicas) labelsOf(pod *inventory.Pod) []labels.Set {
	if pod.StatefulSet == "" {
		return pod.Labels
	}
	sets := slices.Clone(pod.Labels)
	for _, ordinal := range slices.Concat(r[pod.StatefulSet], r[""]) {
		own := labels.Set{appsv1.StatefulSetPodNameLabel: pod.StatefulSet + "-" + ordinal, appsv1.PodIndexLabel: ordinal}
		sets = append(sets, labels.Merge(pod.Labels[0], own))
	}
	return sets
}
