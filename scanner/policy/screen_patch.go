package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
)

// Patch gives operations that do the same as the given ones and pass the screen, or nil. One that
// rewrites a list with its own items becomes those that change it.
func (s *Screen) Patch(operations []finding.Operation) []finding.Operation {
	if s.passesPatch(operations) {
		return operations
	}
	var screened []finding.Operation
	before := s.object
	for i := range operations {
		one := operations[i : i+1]
		_, after, err := patch.Fit(before, one)
		if err != nil {
			return nil
		}
		if !s.passesPatch(one) {
			one = s.Diff(before, after)
		}
		if one == nil {
			return nil
		}
		screened = append(screened, one...)
		before = after
	}
	return screened
}

// Diff gives a patch from before to after that holds only what the screen passes, or nil.
// Where a list was reordered, the patch moves the policy's own items around the others.
func (s *Screen) Diff(before, after map[string]any) []finding.Operation {
	changes, err := patch.Diff(before, after)
	if err == nil && s.passesPatch(changes) {
		return changes
	}
	removals, without, err := patch.Fit(before, s.removalsFor(nil, before, after))
	if err != nil {
		return nil
	}
	additions, err := patch.Diff(without, after)
	if err != nil || !s.passesPatch(additions) {
		return nil
	}
	return append(removals, additions...)
}

// removalsFor takes out of each reordered list all but the items that may not be shown.
func (s *Screen) removalsFor(path []string, before, after any) []finding.Operation {
	var removals []finding.Operation
	path = slices.Clip(path)
	switch before := before.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(before)) {
			removals = append(removals, s.removalsFor(append(path, key), before[key], fields.At[any](after, key))...)
		}
	case []any:
		list := fields.At[[]any](after)
		places := placesIn(list, before)
		inPlace := true
		for i, place := range places {
			inPlace = inPlace && place == i
		}
		// Going backwards keeps the indexes of the earlier items.
		for i, place := range slices.Backward(places) {
			at := append(slices.Clone(path), strconv.Itoa(i))
			if !inPlace && (place < 0 || s.passesValue(list[place], path)) {
				removals = append(removals, patch.Remove(patch.Pointer(at...)))
			} else {
				removals = append(removals, s.removalsFor(at, before[i], list[place])...)
			}
		}
	}
	return removals
}

// placesIn finds each item in a list, by its name or else by its whole value. It is -1 for one that is gone.
func placesIn(list, items []any) []int {
	identity := func(item any) string {
		if name := fields.At[string](item, "name"); name != "" {
			return "name " + name
		}
		encoded, _ := json.Marshal(item) // It was decoded from JSON.
		return string(encoded)
	}
	unused := map[string][]int{}
	for i, item := range list {
		unused[identity(item)] = append(unused[identity(item)], i)
	}
	places := slices.Repeat([]int{-1}, len(items))
	for i, item := range items {
		if id := identity(item); len(unused[id]) > 0 {
			places[i] = unused[id][0]
			unused[id] = unused[id][1:]
		}
	}
	return places
}

// passesPatch reports whether all paths and values of a patch may be shown.
func (s *Screen) passesPatch(operations []finding.Operation) bool {
	for _, operation := range operations {
		if s.Pointer(operation.Path) != operation.Path {
			return false
		}
		var value any
		if len(operation.Value) > 0 && utiljson.Unmarshal(operation.Value, &value) != nil {
			return false
		}
		if !s.passesValue(value, patch.Keys(operation.Path)) {
			return false
		}
	}
	return true
}
