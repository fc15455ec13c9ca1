package fix

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

const opTest = "test"

// guarded puts tests before a patch's operations, so that it fails on an object whose list items
// have moved, or that has gained what it would overwrite.
func guarded(object map[string]any, operations []finding.Operation) ([]finding.Operation, error) {
	var all []finding.Operation
	for _, proposed := range operations {
		fitted, patched, err := patch.Fit(object, []finding.Operation{proposed})
		if err != nil {
			return nil, err
		}
		for _, operation := range fitted {
			tests := slices.DeleteFunc(guards(object, operation), func(test finding.Operation) bool {
				return slices.ContainsFunc(all, func(earlier finding.Operation) bool { return reflect.DeepEqual(earlier, test) })
			})
			all = append(append(all, tests...), operation)
		}
		object = patched
	}
	return all, nil
}

func guards(object map[string]any, operation finding.Operation) []finding.Operation {
	var tests []finding.Operation
	expect := func(value any, keys ...string) {
		encoded, _ := json.Marshal(value) // It was decoded from JSON.
		tests = append(tests, finding.Operation{Op: opTest, Path: patch.Pointer(keys...), Value: encoded})
	}
	keys, at := patch.Keys(operation.Path), any(object)
	for depth, key := range keys {
		path := keys[: depth+1 : depth+1]
		sets := depth == len(keys)-1 && operation.Op != patch.OpRemove
		switch parent := at.(type) {
		case map[string]any:
			// A test for null passes where the key is absent. The API server stores some absent maps as empty.
			if at = parent[key]; sets && (at == nil || reflect.DeepEqual(at, map[string]any{})) {
				expect(at, path...)
			}
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i >= len(parent) || sets && operation.Op == patch.OpAdd {
				return tests
			}
			at = parent[i]
			if item, isMap := at.(map[string]any); isMap && item["name"] != nil {
				expect(item["name"], append(path, "name")...)
			} else if slices.Contains(path, "capabilities") { // Other bare items, such as arguments, can be credentials.
				expect(at, path...)
			}
		}
	}
	return tests
}
