package evidence

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

// Scope is the part of the clusters that statuses and counts stand for. The zero value is all.
type Scope struct {
	Namespaces []string `json:"namespaces,omitempty"`
	Teams      []string `json:"teams,omitempty"`
}

// IsZero reports whether the scope leaves nothing out.
func (s Scope) IsZero() bool { return len(s.Namespaces)+len(s.Teams) == 0 }

func (s Scope) String() string {
	var parts []string
	if len(s.Namespaces) > 0 {
		parts = append(parts, enumerate("namespace", s.Namespaces, "(cluster-scoped objects)"))
	}
	if len(s.Teams) > 0 {
		parts = append(parts, enumerate("team", s.Teams, "(none)"))
	}
	return strings.Join(parts, ", and there only ")
}

func enumerate(noun string, names []string, none string) string {
	var shown []string
	for _, name := range names {
		shown = append(shown, cmp.Or(name, none))
	}
	if len(names) > 1 {
		noun += "s"
	}
	return "the " + noun + " " + strings.Join(shown, ", ")
}

// holds reports whether an object is in the namespaces. The database chooses the teams.
func (s Scope) holds(r finding.Resource) bool { return allows(s.Namespaces, namespaceOf(r)) }

// namespaceOf counts a Namespace as in itself, or a scope would lose its own labels and missing network policy.
func namespaceOf(r finding.Resource) string {
	if r.Kind == "Namespace" && r.Group() == "" {
		return r.Name
	}
	return r.Namespace
}

func allows[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}
