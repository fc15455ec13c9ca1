package fields

import "strconv"

// Below returns a new set of what is read under the place at the end of a path of keys. Any key
// stands for an element of a list.
func (s *Set) Below(path ...string) *Set {
	below := &Set{}
	switch {
	case s == nil:
	case s.whole:
		below.Whole()
	case len(path) == 0:
		below.Add(s)
	default:
		below.Add(s.each.Below(path[1:]...))
		if i, found := s.find(path[0]); found {
			below.Add(s.named[i].set.Below(path[1:]...))
		}
	}
	return below
}

// Key is a text that two sets share only if they read the same. String is for people, and cannot
// tell a dot in a key from one between keys.
func (s *Set) Key() string {
	if s.whole {
		return "*"
	}
	key := "{"
	if s.each != nil {
		key += s.each.Key()
	}
	for _, field := range s.named {
		key += strconv.Quote(field.name) + field.set.Key()
	}
	return key + "}"
}
