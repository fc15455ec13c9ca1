package fix

import (
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// isSafe reports whether a patch is known to change no behaviour. That its rule has no caution is
// not enough, as most policies have no place for one.
func isSafe(t *snapshot.Type, content map[string]any, operations []finding.Operation, caution string) bool {
	return statesNonRoot(t, content, operations) || caution == "" && onlyDescribes(t, content, operations)
}

// statesNonRoot reports whether a patch only sets runAsNonRoot on a pod whose containers all have
// another user than root already.
func statesNonRoot(t *snapshot.Type, content map[string]any, operations []finding.Operation) bool {
	path, isWorkload := t.PodPath()
	spec := fields.At[any](content, append(path, "spec")...)
	// The pod's own user is needed, since injected containers inherit runAsNonRoot too.
	if !isWorkload || fields.At[int64](spec, "securityContext", "runAsUser") <= 0 {
		return false
	}
	for _, container := range slices.Concat(fields.At[[]any](spec, "initContainers"), fields.At[[]any](spec, "containers")) {
		if fields.At[any](container, "securityContext", "runAsUser") == int64(0) {
			return false
		}
	}
	return !slices.ContainsFunc(operations, func(operation finding.Operation) bool {
		return !strings.HasSuffix(operation.Path, "/securityContext/runAsNonRoot") || string(operation.Value) != "true"
	})
}

// onlyDescribes reports whether a patch only gives the object itself new labels and annotations that
// are for people. A key with a prefix belongs to some program, and Kubernetes selects pods, nodes
// and namespaces by their labels.
func onlyDescribes(t *snapshot.Type, content map[string]any, operations []finding.Operation) bool {
	for _, operation := range operations {
		keys := patch.Keys(operation.Path)
		if len(keys) < 2 || keys[0] != "metadata" || keys[1] != "labels" && keys[1] != "annotations" {
			return false
		}
	}
	_, patched, err := patch.Fit(content, operations)
	if err != nil {
		return false
	}
	for _, field := range []string{"labels", "annotations"} {
		before := fields.Texts(content, "metadata", field)
		after := fields.Texts(patched, "metadata", field)
		for key, value := range before {
			if kept, found := after[key]; !found || kept != value {
				return false
			}
			delete(after, key)
		}
		for key := range after {
			isSelected := field == "labels" && t.Group == "" && slices.Contains([]string{"Pod", "Node", "Namespace"}, t.Kind)
			if isSelected || strings.Contains(strings.TrimPrefix(key, "app.kubernetes.io/"), "/") {
				return false
			}
		}
	}
	return true
}
