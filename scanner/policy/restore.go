package policy

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// Restore gives changed content of an object as its source would hold it, which is with defaults
// unless objects are judged as written. The content is not changed.
func (w *World) Restore(o *snapshot.Object, content map[string]any) (runtime.Object, error) {
	catalog, generic := w.Snapshot.Catalog, &unstructured.Unstructured{Object: content}
	if !catalog.AppliesDefaults {
		return generic, nil
	}
	if catalog.HasStruct(o.Type, o.Version) {
		typed, err := snapshot.Typed(generic)
		if err == nil {
			defaults.Apply(typed)
		}
		return typed, err
	}
	if described := w.ask(Question{schemaOf: o.GroupVersionKind()}).schema; described != nil && described.Custom != nil {
		generic = generic.DeepCopy()
		defaults.ApplySchema(generic.Object, described.Custom)
	}
	return generic, nil
}

// RestoreContent is Restore, with the result as maps and lists.
func (w *World) RestoreContent(o *snapshot.Object, content map[string]any) (map[string]any, error) {
	restored, err := w.Restore(o, content)
	if err != nil {
		return nil, err
	}
	return snapshot.ContentOf(restored, fields.Everything())
}
