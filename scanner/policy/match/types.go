package match

import (
	"slices"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Scope is Cluster or Namespaced. Empty and "*" are both.
type Scope string

// Validate is for a scope that stands at a path of its document.
func (s Scope) Validate(path string) error {
	if !slices.Contains([]Scope{"", "*", "Cluster", "Namespaced"}, s) {
		return document.Fieldf(path, "%q is none of Cluster, Namespaced and *", s)
	}
	return nil
}

// Has reports whether a type is in the scope. A Namespace is cluster-scoped.
func (s Scope) Has(t *snapshot.Type) bool {
	return s == "" || s == "*" || (s == "Namespaced") == t.Namespaced
}

// Listed reports whether a list names something. An empty list, and "*", name everything.
func Listed(list []string, name string) bool {
	return len(list) == 0 || slices.Contains(list, "*") || slices.Contains(list, name)
}

// KindEntry is some kinds in some API groups.
type KindEntry struct {
	HasGroup func(group string) bool
	Kinds    []string
}

// Types chooses types by scope and kind. The group and the kind must match in one entry, and no
// entries are all kinds.
type Types struct {
	Scope   Scope
	Entries []KindEntry
}

// HasKind reports whether an entry has the type's group and kind.
func (m *Types) HasKind(t *snapshot.Type) bool {
	return len(m.Entries) == 0 || slices.ContainsFunc(m.Entries, func(e KindEntry) bool { return Listed(e.Kinds, t.Kind) && e.HasGroup(t.Group) })
}

// Concerns reports whether anything in an API group could match.
func (m *Types) Concerns(group string) bool {
	return len(m.Entries) == 0 || slices.ContainsFunc(m.Entries, func(e KindEntry) bool { return e.HasGroup(group) })
}

// ReadVersion is the version in which objects of the type are judged, or empty where none are.
func (m *Types) ReadVersion(t *snapshot.Type) string {
	if m.HasKind(t) && m.Scope.Has(t) {
		return t.Versions[0]
	}
	return ""
}
