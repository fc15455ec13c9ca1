package fields

import "slices"

// Shape is what a value in a policy may be made of, for working out what the policy reads. The nil
// shape is a value whose sources are all marked already.
type Shape struct {
	// places are the parts of an input that the value may be.
	places []*Set
	// elements is set where the value may be a collection that the policy built.
	elements *Shape
}

// ShapeOf is the value at a place.
func ShapeOf(place *Set) *Shape { return &Shape{places: []*Set{place}} }

// CollectionOf is a list or set that holds values of a shape.
func CollectionOf(elements *Shape) *Shape {
	if elements == nil {
		return nil
	}
	return &Shape{elements: elements}
}

// Or is a value that may be either.
func (s *Shape) Or(other *Shape) *Shape {
	if s == nil || s == other {
		return other
	}
	if other == nil {
		return s
	}
	either := &Shape{places: slices.Clone(s.places), elements: s.elements.Or(other.elements)}
	for _, place := range other.places {
		if !slices.Contains(either.places, place) {
			either.places = append(either.places, place)
		}
	}
	return either
}

// Field reads one key of the value.
func (s *Shape) Field(name string) *Shape {
	const longestKey = 317 // That of a label or an annotation.
	if len(name) > longestKey {
		s.Whole()
		return nil
	}
	return s.step(func(place *Set) *Set { return place.Field(name) })
}

// Each reads every key and element of the value, and is any one of them.
func (s *Shape) Each() *Shape { return s.step((*Set).Each) }

func (s *Shape) step(down func(*Set) *Set) *Shape {
	if s == nil {
		return nil
	}
	// A policy can multiply the places without end. Past these limits, all of the value counts as read.
	const mostPlaces, largestTree = 64, 400
	inLargeTree := func(place *Set) bool { return place.places != nil && *place.places > largestTree }
	if len(s.places) > mostPlaces || slices.ContainsFunc(s.places, inLargeTree) {
		s.Whole()
		return nil
	}
	if len(s.places) == 0 {
		return s.elements
	}
	next := &Shape{places: make([]*Set, len(s.places))}
	for i, place := range s.places {
		next.places[i] = down(place)
	}
	return next.Or(s.elements)
}

// Whole reads all of the value.
func (s *Shape) Whole() {
	for ; s != nil; s = s.elements {
		for _, place := range s.places {
			place.Whole()
		}
	}
}

// Read reads of the value what a set does.
func (s *Shape) Read(reads *Set) {
	if s == nil {
		return
	}
	for _, place := range s.places {
		place.Add(reads)
	}
	s.elements.Whole()
}

// Built returns the elements of the collections that the policy built, if the value may be one.
func (s *Shape) Built() *Shape {
	if s == nil {
		return nil
	}
	return s.elements
}

// Is reports whether the value may be the given place.
func (s *Shape) Is(place *Set) bool { return s != nil && slices.Contains(s.places, place) }

// Without is the shape less one of the places that it may be.
func (s *Shape) Without(place *Set) *Shape {
	if !s.Is(place) {
		return s
	}
	if len(s.places) == 1 && s.elements == nil {
		return nil
	}
	return &Shape{places: slices.DeleteFunc(slices.Clone(s.places), func(p *Set) bool { return p == place }), elements: s.elements}
}
