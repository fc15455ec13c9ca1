package clusterclass

import (
	"fmt"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// node is a place in a ClusterClass. Reading it as the wrong type reports that and gives the zero
// value, so a malformed field has its own finding and hides no other.
type node struct {
	value any
	path  string
	// identity is the path with a patch's name in place of its index, so that a finding keeps its
	// age when patches are reordered.
	identity string
	faults   *faults
}

type faults struct {
	violations []policy.Violation
	seen       map[[2]string]bool
}

// fail reports a broken rule here, once.
func (n node) fail(rule, format string, args ...any) {
	if key := [2]string{rule, n.path}; !n.faults.seen[key] {
		n.faults.seen[key] = true
		n.faults.violations = append(n.faults.violations, policy.Violation{
			Rule: rule, Instance: n.identity, Result: finding.Fail, Field: n.path,
			Message: n.path + ": " + fmt.Sprintf(format, args...),
		})
	}
}

func as[T any](n node, want string) T {
	value, ok := n.value.(T)
	if !ok && n.exists() {
		n.fail(ruleShape, "must be %s", want)
	}
	return value
}

func (n node) exists() bool { return n.value != nil }
func (n node) text() string { return as[string](n, "a string") }
func (n node) on() bool     { return as[bool](n, "true or false") }

func (n node) field(names ...string) node {
	for _, name := range names {
		n.value = as[map[string]any](n, "an object")[name]
		n.path = strings.TrimPrefix(n.path+"."+name, ".")
		n.identity = strings.TrimPrefix(n.identity+"."+name, ".")
	}
	return n
}

func (n node) items() []node {
	var items []node
	for i, value := range as[[]any](n, "a list") {
		index := fmt.Sprintf("[%d]", i)
		items = append(items, node{value, n.path + index, n.identity + index, n.faults})
	}
	return items
}
