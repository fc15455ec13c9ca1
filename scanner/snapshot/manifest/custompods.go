package manifest

import (
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// notePods marks the unknown kinds whose objects hold pod templates. In a cluster their pods are
// judged, but in files nothing else stands in for them.
func (s *Source) notePods(entries []entry) {
	for _, e := range entries {
		t := s.types[e.GroupKind()]
		mayHoldPods := !t.IsCustomWorkload() && !scheme.Scheme.Recognizes(e.GroupVersionKind) && !t.IsWorkload() && !IsCRD(e.Document)
		if mayHoldPods && e.JSON.Contains(`"containers"`) {
			var content map[string]any
			t.HoldsPods = e.Decode(&content) == nil && len(snapshot.FindPods(t.GroupKind(), content)) > 0
		}
		if t.Guessed && t.IsCustomWorkload() { // Its pods have to run in some namespace.
			t.Namespaced = true
		}
	}
}
