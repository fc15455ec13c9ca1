package fix

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// sourceOf gives the manifest that an object is built from, or nil for one that is applied as it stands.
func sourceOf(object *snapshot.Object) map[string]any {
	var source map[string]any
	if object.Origin != nil && object.Origin.Rendering != nil {
		_ = utiljson.Unmarshal(object.Origin.Rendering.Unchanged, &source) // It has been decoded before.
	}
	return source
}

// fitSource applies to a manifest a patch for what is built from it. It fails unless the two agree
// on all that the patch touches, since an overlay would otherwise undo the edit, or redirect it.
func fitSource(source, built map[string]any, operations []finding.Operation) (map[string]any, error) {
	errOverlay := errors.New("an overlay sets this part of the object; change it there")
	for _, operation := range operations {
		if !agree(source, built, patch.Keys(operation.Path)) {
			return nil, errOverlay
		}
		var err error
		one := []finding.Operation{operation}
		_, built, _ = patch.Fit(built, one) // It was made for that object.
		_, source, err = patch.Fit(source, one)
		if err != nil {
			return nil, errOverlay
		}
	}
	return source, nil
}

// agree reports whether a path leads through the same elements to the same value.
func agree(a, b any, keys []string) bool {
	if len(keys) == 0 || a == nil || b == nil {
		return reflect.DeepEqual(a, b)
	}
	listA, isList := a.([]any)
	if !isList {
		return agree(fields.At[any](a, keys[0]), fields.At[any](b, keys[0]), keys[1:])
	}
	listB, _ := b.([]any)
	i, err := strconv.Atoi(keys[0])
	if err != nil || i >= min(len(listA), len(listB)) || fields.At[string](listA[i], "name") == "" {
		return reflect.DeepEqual(a, b)
	}
	return fields.At[string](listA[i], "name") == fields.At[string](listB[i], "name") && agree(listA[i], listB[i], keys[1:])
}

// leaveDisputed withdraws the fixes for a manifest, unless every object that is built from it wants the same edit.
func leaveDisputed(all []Fix) {
	bySource := map[finding.Location][]*Fix{}
	for i := range all {
		if f := &all[i]; len(f.Patch) > 0 && f.isRendered() {
			bySource[*f.Location] = append(bySource[*f.Location], f)
		}
	}
	for _, fixes := range bySource {
		first := fixes[0]
		differs := func(f *Fix) bool { return !reflect.DeepEqual(f.After, first.After) }
		if len(fixes) == first.object.Origin.Rendering.Copies && !slices.ContainsFunc(fixes, differs) {
			continue
		}
		for _, f := range fixes {
			f.withdraw("several overlays use its manifest, and not all of them need the same edit")
		}
	}
}

func (f *Fix) isRendered() bool {
	return f.object != nil && f.object.Origin != nil && f.object.Origin.Rendering != nil
}

// asWritten names the object as its manifest does, which an overlay may have changed.
func (f *Fix) asWritten() finding.Resource {
	written := f.Resource
	if f.isRendered() {
		written.Name = fields.At[string](f.Before, "metadata", "name")
	}
	if f.isRendered() && written.Namespace != "" {
		written.Namespace = cmp.Or(fields.At[string](f.Before, "metadata", "namespace"), metav1.NamespaceDefault)
	}
	return written
}

// withdraw moves what was to be fixed to what is left.
func (f *Fix) withdraw(note string) {
	for _, remedy := range f.Fixed {
		remedy.Note = note
		f.Left = append(f.Left, remedy)
	}
	f.Fixed = []Remedy{}
	f.Patch = []finding.Operation{}
}
