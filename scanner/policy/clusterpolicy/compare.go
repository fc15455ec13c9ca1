package clusterpolicy

import (
	"fmt"
	"slices"
	"strings"
)

// mismatch is why a value does not meet a pattern. Nil is a match.
type mismatch struct {
	kind mismatchKind
	// steps lead to the place, from the innermost outwards.
	steps []string
}

type mismatchKind int

const (
	differs mismatchKind = iota
	// forbidden is a key under X( ).
	forbidden
	// unmet is a conditional or global anchor that does not hold. It outweighs a difference in the anchors after it.
	unmet
	// passedOver is a map or list whose anchors were unmet.
	passedOver
)

func (m *mismatch) skips() bool { return m != nil && (m.kind == unmet || m.kind == passedOver) }

func (m *mismatch) at(step string) *mismatch {
	if m != nil && !m.skips() {
		m.steps = append(m.steps, step)
	}
	return m
}

// field gives the place as in spec.containers[0].image.
func (m *mismatch) field() string {
	steps := slices.Clone(m.steps)
	slices.Reverse(steps)
	return strings.ReplaceAll(strings.Join(steps, "."), ".[", "[")
}

// comparison holds one value against one pattern.
type comparison struct {
	*evaluation
	// found says of each conditional and existence anchor that was reached whether any map had its key.
	found map[anchoredKey]bool
}

// missingAnchor names an anchor whose key was nowhere. Kyverno then calls a difference an error.
func (c *comparison) missingAnchor() string {
	var missing []string
	for key, found := range c.found {
		if !found {
			missing = append(missing, string(key.anchor)+key.key+")")
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return slices.Min(missing)
}

func (c *comparison) compare(value any, p *pattern) *mismatch {
	c.Work(0)
	object, isMap := value.(map[string]any)
	list, isList := value.([]any)
	switch {
	case p.isMap && isMap:
		return c.compareMap(object, p)
	case p.isList && isList:
		return c.compareList(list, p)
	case p.isMap || p.isList:
		return &mismatch{kind: differs}
	case !isList:
		list = []any{value}
	}
	if slices.ContainsFunc(list, func(element any) bool { return !c.matchesScalar(element, p.scalar) }) {
		return &mismatch{kind: differs}
	}
	return nil
}

func (c *comparison) compareMap(object map[string]any, p *pattern) *mismatch {
	c.noteAnchors(object, p)
	var applied, skipped, anyUnmet bool
	for i := range p.anchored {
		switch m := c.compareField(object, &p.anchored[i]); {
		case m == nil:
			applied = true
		case m.skips():
			skipped = true
			anyUnmet = anyUnmet || m.kind == unmet
		case !anyUnmet:
			return m
		}
	}
	if anyUnmet || skipped && !applied {
		return &mismatch{kind: passedOver}
	}
	for i := range p.others {
		if m := c.compareField(object, &p.others[i]); m != nil {
			return m
		}
	}
	return nil
}

func (c *comparison) noteAnchors(object map[string]any, p *pattern) {
	for i := range p.anchored {
		field := &p.anchored[i]
		if field.anchor != conditional && field.anchor != existence {
			continue
		}
		key := field.key
		if field.wild {
			key = c.keysIn(object, field)[0]
		}
		if c.found == nil {
			c.found = map[anchoredKey]bool{}
		}
		_, has := object[key]
		c.found[field.anchoredKey] = c.found[field.anchoredKey] || has
	}
}

func (c *comparison) compareField(object map[string]any, field *patternField) *mismatch {
	if !field.wild {
		return c.compareKey(object, field.key, field).at(field.key)
	}
	for _, key := range c.keysIn(object, field) {
		if m := c.compareKey(object, key, field); m != nil {
			return m.at(key)
		}
	}
	return nil
}

func (c *comparison) compareKey(object map[string]any, key string, field *patternField) *mismatch {
	value, present := object[key]
	switch {
	case field.anchor == plain && field.pattern.scalar == "*":
		if value == nil {
			return &mismatch{kind: differs}
		}
		return nil
	case field.anchor == plain, field.anchor == equality && present:
		return c.compare(value, field.pattern)
	case field.anchor == conditional && !present:
		return &mismatch{kind: unmet}
	case !present:
		return nil
	case field.anchor == negation:
		return &mismatch{kind: forbidden}
	case field.anchor == existence:
		return c.compareSome(value, field.pattern)
	case c.compare(value, field.pattern) != nil:
		return &mismatch{kind: unmet}
	}
	return nil
}

// compareSome wants each element of the pattern met by some element of the list.
func (c *comparison) compareSome(value any, p *pattern) *mismatch {
	list, isList := value.([]any)
	if !isList || !p.isList {
		return &mismatch{kind: differs}
	}
	for _, wanted := range p.elements {
		if !slices.ContainsFunc(list, func(element any) bool { return c.compare(element, wanted) == nil }) {
			return &mismatch{kind: differs}
		}
	}
	return nil
}

// compareList holds every element against the pattern's first. Only a pattern of lists goes by position.
func (c *comparison) compareList(list []any, p *pattern) *mismatch {
	if len(p.elements) == 0 {
		return &mismatch{kind: differs}
	}
	first := p.elements[0]
	switch {
	case !first.isMap && !first.isList:
		return c.compare(list, first)
	case first.isList && len(list) < len(p.elements):
		return &mismatch{kind: differs}
	case first.isList:
		list = list[:len(p.elements)]
	}
	skipped := 0
	for i, element := range list {
		wanted := first
		if first.isList {
			wanted = p.elements[i]
		}
		if m := c.compare(element, wanted); m.skips() {
			skipped++
		} else if m != nil {
			return m.at(fmt.Sprintf("[%d]", i))
		}
	}
	if skipped > 0 && skipped == len(list) {
		return &mismatch{kind: passedOver}
	}
	return nil
}
