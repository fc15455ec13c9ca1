package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types/ref"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	serverpatch "k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/cel/mutation/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// stepFilter reports whether a step of a JSON patch should be left out for an object.
type stepFilter func(object map[string]any, step celeval.PatchStep) bool

// apply returns the run's object after the mutation, before any defaults.
func (m mutation) apply(run *celeval.Run, skip stepFilter) (map[string]any, error) {
	value, err := run.EvalForEncoding(m.expression)
	if err != nil {
		return nil, err
	}
	// Mutations chain, so each can add to what the ones before have built.
	if err := run.Allow(sizes.Times(sizes.Decoded(run.Object), sizes.Encoding)); err != nil {
		return nil, err
	}
	var mutated map[string]any
	if m.merges {
		mutated, err = merge(run, value)
	} else {
		mutated, err = applyPatch(run, value, skip)
	}
	if err != nil {
		return nil, fmt.Errorf("the mutation %s fails: %w", celeval.Quote(m.expression.Source), err)
	}
	return mutated, nil
}

func merge(run *celeval.Run, value ref.Val) (map[string]any, error) {
	applied, ok := value.(*dynamic.ObjectVal)
	if !ok {
		return nil, errors.New("it gives no Object")
	}
	if err := applied.CheckTypeNamesMatchFieldPathNames(); err != nil {
		return nil, err
	}
	content, ok := applied.Value().(map[string]any)
	if !ok {
		return nil, errors.New("it gives no Object")
	}
	original, configuration := &unstructured.Unstructured{Object: run.Object}, &unstructured.Unstructured{Object: content}
	kind := original.GroupVersionKind()
	configuration.SetGroupVersionKind(kind)
	described, err := run.Input.Schema(kind)
	if err != nil {
		return nil, err
	}
	if described.Converter == nil {
		return nil, run.Input.Unknown("schema of "+kind.GroupKind().String(), "a mutation merges by it; give the CustomResourceDefinition with -f or -p")
	}
	merged, err := serverpatch.ApplyStructuredMergeDiff(described.Converter, original, configuration)
	if err != nil {
		return nil, err
	}
	// The merge leaves in whatever Go types CEL produced.
	encoded, err := json.Marshal(merged)
	if err != nil {
		return nil, err
	}
	var result map[string]any
	err = utiljson.Unmarshal(encoded, &result)
	return result, err
}

// applyPatch uses the API server's own library, whose handling of missing keys is its own.
func applyPatch(run *celeval.Run, value ref.Val, skip stepFilter) (map[string]any, error) {
	steps, err := celeval.PatchSteps(value)
	if err != nil {
		return nil, err
	}
	steps = slices.DeleteFunc(steps, func(step celeval.PatchStep) bool { return skip(run.Object, step) })
	if len(steps) == 0 {
		return run.Object, nil
	}
	patched, err := applySteps(run, steps)
	if errors.Is(err, jsonpatch.ErrTestFailed) {
		return run.Object, nil
	}
	if err == nil {
		err = refuseUnknownFields(run, patched)
	}
	if err != nil {
		return nil, err
	}
	var result map[string]any
	err = utiljson.Unmarshal(patched, &result)
	return result, err
}

// applySteps measures the object after each copy, as every copy can double it.
func applySteps(run *celeval.Run, steps []celeval.PatchStep) ([]byte, error) {
	encodedSteps, stepsErr := json.Marshal(steps)
	object, objectErr := json.Marshal(run.Object)
	rest, decodeErr := jsonpatch.DecodePatch(encodedSteps)
	err := errors.Join(stepsErr, objectErr, decodeErr)
	for err == nil && len(rest) > 0 {
		end := 1 + slices.IndexFunc(rest, func(step jsonpatch.Operation) bool { return step.Kind() == "copy" })
		if end == 0 {
			end = len(rest)
		}
		object, err = rest[:end].Apply(object)
		rest = rest[end:]
		if err == nil {
			err = run.Allow(sizes.Times(sizes.JSON(string(object)), 4))
		}
	}
	return object, err
}

// refuseUnknownFields fails as the server does, where defaulting would quietly drop the field.
func refuseUnknownFields(run *celeval.Run, patched []byte) error {
	o, catalog := run.Input.Object, run.Input.Catalog()
	if !catalog.AppliesDefaults || !catalog.HasStruct(o.Type, o.Version) {
		return nil
	}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return err
	}
	unknown, err := decode.JSON(patched, typed)
	return errors.Join(append(unknown, err)...)
}

// defaultsAdded gives the values that the server's defaults put into a mutated object.
func defaultsAdded(mutated, restored map[string]any) []any {
	operations, _ := patch.Diff(mutated, restored) // Without them, a patch is withheld.
	var added []any
	for _, operation := range operations {
		var value any
		_ = utiljson.Unmarshal(operation.Value, &value) // A removal has none.
		added = append(added, value, patch.Keys(operation.Path))
	}
	return added
}
