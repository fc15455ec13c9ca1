// Package fields describes which parts of an object a policy reads, so that only those are
// converted and objects that agree on them are judged once.
package fields

import (
	"slices"
	"strings"
)

// Set is a tree of the places that are read. Reaching a place reads whether it exists, its type
// and, for a scalar, its value. What a map or list holds is read only as far as the tree says.
type Set struct {
	whole bool
	each  *Set
	named []named // sorted by name
	// places counts the places of the whole tree. It is nil until the tree has a second one.
	places *int
}

func (s *Set) newChild() *Set {
	if s.places == nil {
		s.places = new(1)
	}
	*s.places++
	return &Set{places: s.places}
}

type named struct {
	name string
	set  *Set
}

// Everything returns the set that reads the whole object.
func Everything() *Set { return &Set{whole: true} }

// Field marks the place at the end of a path of keys as read, and returns it.
func (s *Set) Field(path ...string) *Set {
	for _, name := range path {
		i, found := s.find(name)
		if !found {
			s.named = slices.Insert(s.named, i, named{name, s.newChild()})
		}
		s = s.named[i].set
	}
	return s
}

// Each marks every key and element here as read, and returns the place that stands for them.
func (s *Set) Each() *Set {
	if s.each == nil {
		s.each = s.newChild()
	}
	return s.each
}

// Whole marks this place and all below it as read.
func (s *Set) Whole() { s.whole = true }

// Add marks all that the others read, and returns s. A nil set reads nothing.
func (s *Set) Add(others ...*Set) *Set {
	for _, other := range others {
		if other == nil {
			continue
		}
		s.whole = s.whole || other.whole
		if other.each != nil {
			s.Each().Add(other.each)
		}
		for _, field := range other.named {
			s.Field(field.name).Add(field.set)
		}
	}
	return s
}

// Reaches reports whether the place at the end of a path of keys may be read.
func (s *Set) Reaches(path ...string) bool {
	if s == nil {
		return false
	}
	if s.whole || len(path) == 0 {
		return true
	}
	if i, found := s.find(path[0]); found && s.named[i].set.Reaches(path[1:]...) {
		return true
	}
	return s.each.Reaches(path[1:]...)
}

// Empty reports whether nothing below this place is read.
func (s *Set) Empty() bool { return s == nil || !s.whole && s.each == nil && len(s.named) == 0 }

// String lists the deepest places, such as "spec.containers[].image spec.selector.*".
func (s *Set) String() string { return strings.Join(s.paths(""), " ") }

func (s *Set) paths(prefix string) []string {
	if s.whole {
		return []string{strings.TrimPrefix(prefix+".*", ".")}
	}
	if s.Empty() {
		return []string{strings.TrimPrefix(prefix, ".")}
	}
	var paths []string
	if s.each != nil {
		paths = s.each.paths(prefix + "[]")
	}
	for _, field := range s.named {
		paths = append(paths, field.set.paths(prefix+"."+field.name)...)
	}
	return paths
}

func (s *Set) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.named, name, func(n named, name string) int { return strings.Compare(n.name, name) })
}
