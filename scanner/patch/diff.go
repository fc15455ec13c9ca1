package patch

import (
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
			if operation.Value, err = json.Marshal(step.Value); err != nil {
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
				moves, before = append(moves, Remove(at)), before[1:]
			}
			switch {
			case len(before) == 0:
				return moves
			case len(before) < len(after)-i && !sameItem(before[0], item):
				value, _ := json.Marshal(item) // It was decoded from JSON.
				moves = append(moves, Set(at, string(value)))
			default:
				moves, before = append(moves, itemMoves(at, before[0], item)...), before[1:]
			}
		}
	}
	return moves
}

func sameItem(a, b any) bool {
	name := fields.At[string](a, "name")
	return name != "" && name == fields.At[string](b, "name") || reflect.DeepEqual(a, b)
}
