package valid

import (
	"fmt"

	"github.com/kubeassay/assay/scanner/fields"
)

// node is a part of a decoded object. The rules read it as it is, since converting each patched
// copy to a struct would slow every scan down.
type node map[string]any

func (n node) at(path ...string) any       { return fields.At[any](map[string]any(n), path...) }
func (n node) child(path ...string) node   { return fields.At[map[string]any](n.at(path...)) }
func (n node) text(path ...string) string  { return fields.At[string](n.at(path...)) }
func (n node) number(path ...string) int64 { return fields.At[int64](n.at(path...)) }
func (n node) isTrue(path ...string) bool  { return n.at(path...) == true }
func (n node) isFalse(path ...string) bool { return n.at(path...) == false }
func (n node) has(path ...string) bool     { return isSet(n.at(path...)) }
func (n node) values(path ...string) []any { return fields.At[[]any](n.at(path...)) }

func (n node) list(path ...string) []node {
	items := n.values(path...)
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i] = fields.At[map[string]any](item)
	}
	return nodes
}

// count says how many of the keys are set.
func (n node) count(keys ...string) int {
	count := 0
	for _, key := range keys {
		if n.has(key) {
			count++
		}
	}
	return count
}

func isSet(value any) bool {
	if items, isList := value.([]any); isList {
		return len(items) > 0
	}
	return value != nil && value != ""
}

// faults collects what is wrong.
type faults []string

func (f *faults) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// addRepeats adds a fault for each value of a key that two items share.
func (f *faults) addRepeats(what string, items []node, key string) {
	seen := map[string]bool{}
	for _, item := range items {
		name := item.text(key)
		if name != "" && seen[name] {
			f.add("two %s would have the %s %q", what, key, name)
		}
		seen[name] = true
	}
}
