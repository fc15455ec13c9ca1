package clusterpolicy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// anchor is what stands around a key of a pattern.
type anchor string

const (
	plain       anchor = ""
	conditional anchor = "("
	global      anchor = "<("
	equality    anchor = "=("
	existence   anchor = "^("
	negation    anchor = "X("
)

type anchoredKey struct {
	anchor anchor
	key    string
}

func parseAnchor(written string) anchoredKey {
	if inner, closed := strings.CutSuffix(strings.TrimSpace(written), ")"); closed {
		for _, a := range []anchor{conditional, global, equality, existence, negation} {
			if key, found := strings.CutPrefix(inner, string(a)); found && key != "" {
				return anchoredKey{a, key}
			}
		}
	}
	return anchoredKey{plain, written}
}

// pattern is a map, a list or a scalar that a value is held against.
type pattern struct {
	// anchored and others are a map's fields, each in the order that Kyverno tries them.
	anchored, others []patternField
	elements         []*pattern
	scalar           any
	isMap, isList    bool
	hasAnchors       bool
}

type patternField struct {
	anchoredKey
	// wild is set for a label or an annotation whose key has wildcards.
	wild    bool
	pattern *pattern
}

// newPattern takes a value without variables. The keys are the last two that lead to it.
func newPattern(value any, grandparent, parent string) *pattern {
	p := &pattern{}
	switch value := value.(type) {
	case []any:
		p.isList = true
		for _, element := range value {
			compiled := newPattern(element, "", "")
			p.elements = append(p.elements, compiled)
			p.hasAnchors = p.hasAnchors || compiled.hasAnchors
		}
	case map[string]any:
		p.isMap = true
		mayBeWild := grandparent == "metadata" && (parent == "labels" || parent == "annotations")
		var early []patternField
		for _, written := range slices.Sorted(maps.Keys(value)) {
			key := parseAnchor(written)
			field := patternField{key, mayBeWild && hasWildcard(key.key), newPattern(value[written], parent, key.key)}
			p.hasAnchors = p.hasAnchors || key.anchor != plain || field.pattern.hasAnchors
			switch {
			case key.anchor != plain && key.anchor != global:
				p.anchored = append(p.anchored, field)
			case key.anchor == global || field.pattern.hasAnchors:
				early = append(early, field)
			default:
				p.others = append(p.others, field)
			}
		}
		slices.Reverse(early)
		p.others = append(early, p.others...)
	default:
		p.scalar = value
	}
	return p
}

// patternTemplate is a pattern as a rule has it.
type patternTemplate struct {
	template *template
	// under is the path in the object at which it applies.
	under []string
	// fixed is the pattern, where it has no variables.
	fixed *pattern
}

func (c *compiler) pattern(path string, value any, under []string) *patternTemplate {
	value = jmes.Floats(value)
	written, isText := value.(string)
	if _, isMap := value.(map[string]any); !isMap && (!isText || !strings.Contains(written, "{{")) {
		c.failf(path, "a pattern must be a map")
	}
	c.checkAnchors(path, value)
	object := strings.Join(append([]string{"request", "object"}, under...), ".")
	p := &patternTemplate{template: templateSource{c, value, object}.compile(path, value, nil), under: under}
	if p.template.isConstant() {
		p.fixed = p.with(p.template.constant)
	}
	return p
}

func (p *patternTemplate) with(value any) *pattern {
	for _, key := range slices.Backward(p.under) {
		value = map[string]any{key: value}
	}
	return newPattern(value, "", "")
}

// mayNameAny reports whether the pattern may have one of these keys at its top.
func (p *patternTemplate) mayNameAny(keys ...string) bool {
	isOne := func(written string) bool { return slices.Contains(keys, parseAnchor(written).key) }
	constant, _ := p.template.constant.(map[string]any)
	return p.template.text != nil || slices.ContainsFunc(slices.Collect(maps.Keys(constant)), isOne) ||
		slices.ContainsFunc(p.template.keys, func(key *text) bool { return len(key.variables) > 0 || isOne(key.literals[0]) })
}

// brokenAnchorPattern is for keys that start or end like an anchor. No field of an object does.
var brokenAnchorPattern = regexp.MustCompile(`^[^\w{\s]?X?\(|^[=^<X][^(]*\)$`)

func (c *compiler) checkAnchors(path string, value any) {
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			c.checkAnchors(fmt.Sprintf("%s[%d]", path, i), element)
		}
	case map[string]any:
		for _, written := range slices.Sorted(maps.Keys(value)) {
			at := path + "." + written
			list, _ := value[written].([]any)
			isNoMap := func(element any) bool { return !newPattern(element, "", "").isMap }
			switch a := parseAnchor(written).anchor; {
			case a == plain && brokenAnchorPattern.MatchString(written):
				c.failf(at, "%q is none of the anchors (key), =(key), ^(key), X(key) and <(key)", written)
			case a == existence && (len(list) == 0 || slices.ContainsFunc(list, isNoMap)):
				c.failf(at, "an existence anchor needs a list of maps")
			}
			c.checkAnchors(at, value[written])
		}
	}
}

func (e *evaluation) patternOf(p *patternTemplate, s *scope) (*pattern, error) {
	if p.fixed != nil {
		return p.fixed, nil
	}
	value, err := e.fill(p.template, s)
	if err != nil {
		return nil, err
	}
	const growth = 8 // An element of a list becomes a node.
	e.Hold(sizes.Times(sizes.Decoded(value), growth))
	return p.with(value), nil
}

// keysIn gives the keys that a field stands for. For a wildcard Kyverno tries one that matches, by
// chance. Here it is the first, or all of them where the field says what a key must be if it is there.
func (e *evaluation) keysIn(object map[string]any, field *patternField) []string {
	var keys []string
	for key := range object {
		if meteredWildcard(e.Evaluator, field.key, key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	switch {
	case len(keys) == 0:
		return []string{field.key}
	case field.anchor == equality:
		return keys
	}
	return keys[:1]
}
