package stored

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// FieldChange is a field that differs between two versions of an object. Old and New are JSON, and
// empty where the field was absent.
type FieldChange struct {
	// Field names the items of a list where they have names, as in spec.containers[app].image.
	Field string `json:"field"`
	Old   string `json:"old,omitempty"`
	New   string `json:"new,omitempty"`
}

// Diff lists the fields that differ between two records of one object. What was withheld looks the same in both.
func (d *Decoder) Diff(before, after Record) ([]FieldChange, error) {
	var contents [2]map[string]any
	for i, r := range []Record{before, after} {
		kind := schema.ParseGroupKind(r.Kind)
		object, _, err := d.parse(&snapshot.Type{GroupResource: schema.GroupResource{Group: kind.Group}, Kind: kind.Kind}, r)
		if err != nil {
			return nil, err
		}
		contents[i], err = object.Content()
		if err != nil {
			return nil, err
		}
		// These follow from any other change.
		delete(fields.At[map[string]any](contents[i], "metadata"), "generation")
		annotations := fields.At[map[string]any](contents[i], "metadata", "annotations")
		delete(annotations, "deployment.kubernetes.io/revision")
		delete(annotations, "deprecated.daemonset.template.generation")
	}
	return changesIn("", contents[0], contents[1]), nil
}

func changesIn(field string, before, after any) []FieldChange {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	was, wasBranch := branchesOf(field, before)
	is, isBranch := branchesOf(field, after)
	_, isList := after.([]any)
	_, wasList := before.([]any)
	// A map that comes or goes is told field by field, and a list's new item as a whole.
	comesOrGoes := before == nil && isBranch && !isList || after == nil && wasBranch && !wasList
	isToldByField := wasBranch && isBranch || comesOrGoes && field[len(field)-1] != ']'
	if !isToldByField {
		return []FieldChange{{field, shown(before), shown(after)}}
	}
	all := maps.Clone(was)
	maps.Copy(all, is)
	var changes []FieldChange
	for _, below := range slices.Sorted(maps.Keys(all)) {
		changes = append(changes, changesIn(below, was[below], is[below])...)
	}
	return changes
}

// branchesOf gives what a map holds, or a list of maps, by the name of each part's field.
func branchesOf(field string, value any) (map[string]any, bool) {
	branches := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			branches[strings.TrimPrefix(field+"."+key, ".")] = child
		}
		return branches, true
	case []any:
		for i, item := range value {
			if _, isMap := item.(map[string]any); !isMap {
				return map[string]any{}, false
			}
			below := fmt.Sprintf("%s[%s]", field, fields.At[string](item, "name"))
			if fields.At[string](item, "name") == "" || branches[below] != nil {
				below = fmt.Sprintf("%s[%d]", field, i)
			}
			branches[below] = item
		}
		return branches, true
	}
	return branches, false
}

func shown(value any) string {
	const longest = 300
	if value == nil {
		return ""
	}
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return text.Clip(string(encoded), longest)
}
