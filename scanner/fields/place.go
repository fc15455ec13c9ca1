package fields

import (
	"slices"
	"strings"
)

// AnyItem stands in a path for every position of a list.
const AnyItem = "[]"

// Place is a part of an object: what lies at the end of a path of keys, or with Except, all
// other keys there.
type Place struct {
	Path   []string `json:"path"`
	Except []string `json:"except,omitempty"`
}

// String gives the path as in "spec.containers[].args[]".
func (p Place) String() string {
	if len(p.Path) == 0 {
		return "what lies outside the metadata"
	}
	return strings.ReplaceAll(strings.Join(p.Path, "."), "."+AnyItem, AnyItem)
}

// ReadsFrom reports whether something in a place may be read.
func (s *Set) ReadsFrom(place Place) bool {
	switch {
	case s == nil:
		return false
	case s.whole || place.Except == nil:
		return s.Reaches(place.Path...)
	case len(place.Path) == 0:
		return s.each != nil || slices.ContainsFunc(s.named, func(field named) bool { return !slices.Contains(place.Except, field.name) })
	}
	rest := Place{place.Path[1:], place.Except}
	if i, found := s.find(place.Path[0]); found && s.named[i].set.ReadsFrom(rest) {
		return true
	}
	return s.each.ReadsFrom(rest)
}

// Children is all that is read of any key or element here.
func (s *Set) Children() *Set {
	children := &Set{whole: s.whole}
	children.Add(s.each)
	for _, field := range s.named {
		children.Add(field.set)
	}
	return children
}
