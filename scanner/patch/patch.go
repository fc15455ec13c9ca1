// Package patch makes and applies RFC 6902 patches, of add, replace and remove, on decoded objects.
package patch

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeassay/assay/scanner/finding"
)

// The operations.
const (
	OpAdd     = "add"
	OpReplace = "replace"
	OpRemove  = "remove"
	OpTest    = "test"
)

// Pointer joins keys into a JSON pointer.
func Pointer(keys ...string) string {
	pointer := make([]byte, 0, 128)
	for _, key := range keys {
		if strings.ContainsAny(key, "~/") {
			key = strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
		}
		pointer = append(append(pointer, '/'), key...)
	}
	return string(pointer)
}

// Keys splits a JSON pointer.
func Keys(pointer string) []string {
	keys := strings.Split(pointer, "/")[1:]
	if !strings.Contains(pointer, "~") {
		return keys
	}
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return keys
}

// Set proposes that the key at a pointer has a value, given as JSON.
func Set(pointer, value string) finding.Operation {
	return finding.Operation{Op: OpAdd, Path: pointer, Value: json.RawMessage(value)}
}

// Remove proposes that nothing is at a pointer.
func Remove(pointer string) finding.Operation { return finding.Operation{Op: OpRemove, Path: pointer} }

// Under moves operations below a prefix, such as a workload's template.
func Under(prefix string, operations []finding.Operation) []finding.Operation {
	moved := slices.Clone(operations)
	for i := range moved {
		moved[i].Path = prefix + moved[i].Path
	}
	return moved
}

// Fit rewrites proposed operations into a patch that applies to the object, and returns the patched
// copy too. It makes missing parents, and drops the removal of what is not there. The object is not
// changed; the copy shares with it whatever the patch leaves alone.
func Fit(object map[string]any, proposed []finding.Operation) ([]finding.Operation, map[string]any, error) {
	var fitted []finding.Operation
	for _, operation := range proposed {
		keys := Keys(operation.Path)
		if len(keys) == 0 {
			return nil, nil, fmt.Errorf("cannot patch %q", operation.Path)
		}
		s := step{op: operation.Op, keys: keys}
		if operation.Op != OpRemove {
			if err := utiljson.Unmarshal(operation.Value, &s.value); err != nil {
				return nil, nil, err
			}
		}
		patched, err := s.apply(object, 0)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot patch %s: %w", operation.Path, err)
		}
		object = patched.(map[string]any)
		switch {
		case s.op == "":
			continue
		case len(s.keys) < len(keys):
			operation.Path = Pointer(s.keys...)
			operation.Value, err = json.Marshal(s.value)
			if err != nil {
				return nil, nil, err
			}
		}
		operation.Op = s.op
		fitted = append(fitted, operation)
	}
	return fitted, object, nil
}

// step is one operation, which rewrites itself to suit what it meets.
type step struct {
	op    string // emptied where there is nothing to do
	keys  []string
	value any
}

func (s *step) apply(at any, depth int) (any, error) {
	switch at := at.(type) {
	case map[string]any:
		return s.applyToMap(at, depth)
	case []any:
		return s.applyToList(at, depth)
	}
	return nil, fmt.Errorf("%s is not a map or list", Pointer(s.keys[:depth]...))
}

func (s *step) applyToMap(at map[string]any, depth int) (_ any, err error) {
	key := s.keys[depth]
	last := depth == len(s.keys)-1
	child, found := at[key]
	if s.op == OpRemove && (!found || !last && child == nil) {
		s.op = ""
		return at, nil
	}
	at = maps.Clone(at)
	switch {
	case !last && child != nil:
		at[key], err = s.apply(child, depth+1)
	case s.op == OpRemove:
		delete(at, key)
	default:
		for _, parent := range slices.Backward(s.keys[depth+1:]) {
			if parent == "-" || parent == "0" {
				s.value = []any{s.value}
			} else {
				s.value = map[string]any{parent: s.value}
			}
		}
		at[key] = s.value
		s.keys = s.keys[:depth+1]
		s.op = OpAdd
		if found {
			s.op = OpReplace
		}
	}
	return at, err
}

func (s *step) applyToList(at []any, depth int) (any, error) {
	key := s.keys[depth]
	last := depth == len(s.keys)-1
	i, err := strconv.Atoi(key)
	if key == "-" {
		i, err = len(at), nil
	}
	inserts := last && s.op == OpAdd
	if err != nil || i < 0 || i > len(at) || i == len(at) && !inserts {
		return nil, fmt.Errorf("the list has no item %s", key)
	}
	at = slices.Clone(at)
	switch {
	case inserts:
		at = slices.Insert(at, i, s.value)
	case !last:
		at[i], err = s.apply(at[i], depth+1)
	case s.op == OpRemove:
		at = slices.Delete(at, i, i+1)
	default:
		at[i] = s.value
	}
	return at, err
}
