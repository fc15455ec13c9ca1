package patch

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
)

// Guards gives the tests to put before a patch that fits an object. With them the patch fails where a
// list item on its way has moved, or where what it overwrites or removes has changed. A value that
// may be a credential is never quoted: the object's version is tested in its place, if it has one.
func Guards(object map[string]any, operations []finding.Operation) []finding.Operation {
	g := &guards{object: object}
	for _, operation := range operations {
		g.guard(operation)
	}
	return g.tests
}

type guards struct {
	object map[string]any
	tests  []finding.Operation
	// whole has the JSON pointers of the values that are tested in full.
	whole []string
}

func (g *guards) guard(operation finding.Operation) {
	for _, pointer := range g.whole {
		if rest, found := strings.CutPrefix(operation.Path, pointer); found && (rest == "" || rest[0] == '/') {
			return
		}
	}
	keys := Keys(operation.Path)
	at := any(g.object)
	for depth, key := range keys {
		items, isList := at.([]any)
		if !isList {
			at = fields.At[any](at, key)
			continue
		}
		i, err := strconv.Atoi(key)
		if err != nil || i >= len(items) || depth == len(keys)-1 { // The list itself changes, and later items move.
			g.guardWhole(keys[:depth], items)
			return
		}
		at = items[i]
		if !g.guardName(keys[:depth+1], at) {
			g.guardWhole(keys[:depth+1], at)
			return
		}
	}
	g.guardWhole(keys, at)
}

// guardName reports whether the list item has a name that identifies it.
func (g *guards) guardName(keys []string, item any) bool {
	name := fields.At[string](item, "name")
	if name != "" {
		g.test(Pointer(keys...)+"/name", name)
	}
	return name != ""
}

// guardWhole tests a value. The API server and Kustomize pass a test for null where a key is absent.
func (g *guards) guardWhole(keys []string, value any) {
	pointer := Pointer(keys...)
	g.whole = append(g.whole, pointer)
	if canQuote(keys, value) {
		g.test(pointer, value)
		return
	}
	for i, item := range fields.At[[]any](value) {
		g.guardName(append(slices.Clip(keys), strconv.Itoa(i)), item)
	}
	for _, version := range []string{"generation", "resourceVersion"} {
		// A generation does not count changes to metadata.
		if value := fields.At[any](g.object, "metadata", version); value != nil && (version != "generation" || keys[0] != "metadata") {
			g.test("/metadata/"+version, value)
			return
		}
	}
}

func (g *guards) test(pointer string, value any) {
	if !slices.ContainsFunc(g.tests, func(test finding.Operation) bool { return test.Path == pointer }) {
		encoded, _ := json.Marshal(value) // It was decoded from JSON.
		g.tests = append(g.tests, finding.Operation{Op: OpTest, Path: pointer, Value: encoded})
	}
}

// canQuote reports whether a value is known to hold no credential.
func canQuote(keys []string, value any) bool {
	switch value := value.(type) {
	case nil, bool:
		return true
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !canQuote(keys, item) })
	case map[string]any:
		for key, entry := range value {
			if !canQuote(append(slices.Clip(keys), key), entry) {
				return false
			}
		}
		return true
	}
	if slices.Contains(keys, "containers") || slices.Contains(keys, "initContainers") || slices.Contains(keys, "securityContext") {
		switch keys[len(keys)-1] {
		case "name", "image", "imagePullPolicy", "containerPort", "hostPort", "hostIP", "protocol", "cpu", "memory", "mountPath",
			"type", "procMount", "add", "drop", "runAsUser", "runAsGroup", "fsGroup":
			return true
		}
	}
	return slices.Contains(keys, "metadata") && (slices.Contains(keys, "labels") || value == "unconfined")
}
