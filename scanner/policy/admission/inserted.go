package admission

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// alreadyMade reports whether a step inserts an item that the list holds already.
// The stored item may have gained defaults, so it need only contain the inserted one.
func alreadyMade(object map[string]any, step celeval.PatchStep) bool {
	keys := patch.Keys(step.Path)
	var item any
	if step.Op != patch.OpAdd || len(keys) == 0 || utiljson.Unmarshal(step.Value, &item) != nil {
		return false
	}
	path := keys[:len(keys)-1]
	list := fields.At[[]any](valueAt(object, path))
	if len(list) == 0 {
		return false
	}
	kept := item
	first := append(slices.Clip(path), "0")
	if _, replaced, err := patch.Fit(object, []finding.Operation{{Op: patch.OpReplace, Path: patch.Pointer(first...), Value: step.Value}}); err == nil {
		if typed, err := snapshot.Typed(&unstructured.Unstructured{Object: replaced}); err == nil {
			content, _ := snapshot.ContentOf(typed, fields.Everything())
			kept = valueAt(content, first)
		}
	}
	return slices.ContainsFunc(list, func(stored any) bool { return contains(stored, item, kept) })
}

func valueAt(value any, path []string) any {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(fields.At[[]any](value)) {
			value = fields.At[[]any](value)[i]
		} else {
			value = fields.At[any](value, key)
		}
	}
	return value
}

// contains compares a stored value with an inserted one. kept is the latter as an API struct holds
// it: without some zeros, such as readOnly: false, but with others, such as tolerationSeconds: 0.
func contains(stored, item, kept any) bool {
	switch item := item.(type) {
	case map[string]any:
		entries, isMap := stored.(map[string]any)
		for key, value := range item {
			child, found := entries[key]
			if kept := fields.At[any](kept, key); found && !contains(child, value, kept) || !found && kept != nil {
				return false
			}
		}
		return isMap
	case []any:
		// Later admission may have added to a list, as it does with a container's mounts.
		for i, wanted := range item {
			if !slices.ContainsFunc(fields.At[[]any](stored), func(held any) bool { return contains(held, wanted, valueAt(kept, []string{strconv.Itoa(i)})) }) {
				return false
			}
		}
		return true
	case nil:
		return true
	}
	return stored == item || stored == kept // A quantity is kept in its canonical form.
}
