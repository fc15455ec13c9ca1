package patch

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/wI2L/jsondiff"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

// Diff returns the operations that turn one object into another, in a stable order. It adds and
// removes list items where they stand: rewriting all that follow would part them from their
// comments, and repeat their values, which may be credentials.
func Diff(before, after map[string]any) ([]finding.Operation, error) {
	moves, moved, err := Fit(before, itemMoves("", before, after))
	if err != nil {
		return nil, err
	}
	steps, err := jsondiff.Compare(moved, after)
	if err != nil {
		return nil, err
	}
	operations := append([]finding.Operation{}, moves...)
	for _, step := range steps {
		operation := finding.Operation{Op: step.Type, Path: step.Path}
		if step.Type != OpRemove {
			operation.Value, err = json.Marshal(step.Value)
			if err != nil {
				return nil, err
			}
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

func itemMoves(path string, before, after any) []finding.Operation {
	var moves []finding.Operation
	switch before := before.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(before)) {
			moves = append(moves, itemMoves(path+Pointer(key), before[key], fields.At[any](after, key))...)
		}
	case []any:
		after, _ := after.([]any)
		for i, item := range after {
			at := path + "/" + strconv.Itoa(i)
			for len(before) > len(after)-i && !sameItem(before[0], item) {
				moves = append(moves, Remove(at))
				before = before[1:]
			}
			switch {
			case len(before) == 0:
				return moves
			case len(before) < len(after)-i && !sameItem(before[0], item):
				value, _ := json.Marshal(item) // It was decoded from JSON.
				moves = append(moves, Set(at, string(value)))
			default:
				moves = append(moves, itemMoves(at, before[0], item)...)
				before = before[1:]
			}
		}
	}
	return moves
}

func sameItem(a, b any) bool {
	name := fields.At[string](a, "name")
	return name != "" && name == fields.At[string](b, "name") || reflect.DeepEqual(a, b)
}

// Narrow rewrites a patch that fits an object, so that an operation which replaces a map or a list
// touches only the entries that differ. A policy that adds one argument by writing the whole list
// anew would otherwise put the others, which may be credentials, into its patch.
func Narrow(object map[string]any, operations []finding.Operation) ([]finding.Operation, error) {
	if !slices.ContainsFunc(operations, replacesCollection) {
		return operations, nil
	}
	var narrowed []finding.Operation
	for _, operation := range operations {
		fitted, patched, err := Fit(object, []finding.Operation{operation})
		if err == nil && replacesCollection(operation) {
			fitted, err = Diff(object, patched)
		}
		if err != nil {
			return nil, err
		}
		narrowed = append(narrowed, fitted...)
		object = patched
	}
	return narrowed, nil
}

func replacesCollection(operation finding.Operation) bool {
	return operation.Op == OpReplace && (bytes.HasPrefix(operation.Value, []byte("{")) || bytes.HasPrefix(operation.Value, []byte("[")))
}
