package clusterpolicy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// template is a value in whose keys and strings variables may stand.
type template struct {
	// constant is the value, where it has no variables. Else it is a text, or a list or map of elements.
	constant any
	text     *text
	keys     []*text
	elements []*template
	isMap    bool
}

func (t *template) isConstant() bool { return t.text == nil && t.elements == nil }

// templateSource is the whole value that a template is compiled from.
type templateSource struct {
	*compiler
	root any
	// object is the query for what the value is compared with, if it is a pattern.
	object string
}

func (c *compiler) template(at string, value any) *template {
	value = jmes.Floats(value)
	return templateSource{compiler: c, root: value}.compile(at, value, nil)
}

// compile is for a part of the value: the one at a path of the document, which some steps lead to.
func (s templateSource) compile(at string, value any, steps []any) *template {
	t := &template{}
	switch value := value.(type) {
	case string:
		t.text = s.string(at, value, steps)
		if len(t.text.variables) == 0 {
			return &template{constant: t.text.literals[0]}
		}
		return t
	case []any:
		for i, element := range value {
			t.elements = append(t.elements, s.compile(fmt.Sprintf("%s[%d]", at, i), element, append(steps, i)))
		}
	case map[string]any:
		t.isMap = true
		for _, key := range slices.Sorted(maps.Keys(value)) {
			t.keys = append(t.keys, s.string(at, key, steps))
			t.elements = append(t.elements, s.compile(at+"."+key, value[key], append(steps, parseAnchor(key).key)))
		}
	default:
		return &template{constant: value}
	}
	return t.folded()
}

// folded makes a constant of a list or map without variables.
func (t *template) folded() *template {
	list := make([]any, len(t.elements))
	for i, element := range t.elements {
		if !element.isConstant() || t.isMap && len(t.keys[i].variables) > 0 {
			return t
		}
		list[i] = element.constant
	}
	if !t.isMap {
		return &template{constant: list}
	}
	entries := make(map[string]any, len(list))
	for i, key := range t.keys {
		entries[key.literals[0]] = list[i]
	}
	return &template{constant: entries}
}

var referencePattern = regexp.MustCompile(`(^|[^\\])\$\((.[^ ]*)\)`)

// string puts in the $(references), which read the value itself, and then looks for variables.
func (s templateSource) string(at, source string, steps []any) *text {
	if strings.Contains(source, "$(") {
		source = referencePattern.ReplaceAllStringFunc(source, func(match string) string {
			parts := referencePattern.FindStringSubmatch(match)
			return parts[1] + s.resolve(at, parts[2], steps)
		})
		source = strings.ReplaceAll(source, `\$(`, "$(")
	}
	here := s.object
	if here != "" && strings.Contains(source, "@") {
		for _, step := range steps {
			if key, isKey := step.(string); isKey {
				here += "." + strconv.Quote(key)
			} else {
				here += fmt.Sprintf("[%d]", step)
			}
		}
	}
	return s.textAt(at, source, here)
}

func (s templateSource) resolve(at, reference string, steps []any) string {
	operator, target := cutOperator(reference)
	if !path.IsAbs(target) {
		from := ""
		for _, step := range steps {
			from += "/" + strings.ReplaceAll(fmt.Sprint(step), "/", hole) // A key with a slash is still one step.
		}
		target = path.Join(from, target)
	}
	value := s.root
	for step := range strings.SplitSeq(strings.Trim(target, "/"), "/") {
		value = child(value, strings.ReplaceAll(step, hole, "/"))
	}
	found, isText := value.(string)
	if number, isNumber := value.(float64); isNumber && operator != "" {
		found = numberText(number)
	} else if !isText {
		s.failf(at, `the reference %s leads to no text; write \$( for the characters themselves`, celeval.Quote("$("+reference+")"))
	}
	s.referenced += len(found)
	if s.referenced > maxRulesBytes {
		s.failf(at, "the policy's references stand for more than 128 KiB")
		return ""
	}
	return operator + found
}

// child takes one step into a pattern, where a key is also found within an anchor.
func child(value any, step string) any {
	switch value := value.(type) {
	case []any:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(value) {
			return value[i]
		}
	case map[string]any:
		for _, form := range []string{"%s", "(%s)", "=(%s)", "^(%s)", "<(%s)", "X(%s)"} {
			if element, found := value[fmt.Sprintf(form, step)]; found {
				return element
			}
		}
	}
	return nil
}

// fill gives a template's value.
func (e *evaluation) fill(t *template, s *scope) (any, error) {
	if t.isConstant() {
		return t.constant, nil
	}
	if t.text != nil {
		return e.value(t.text, s)
	}
	e.Hold(sizes.Map + sizes.Entry*len(t.elements))
	list := make([]any, len(t.elements))
	for i, element := range t.elements {
		var err error
		list[i], err = e.fill(element, s)
		if err != nil {
			return nil, err
		}
	}
	if !t.isMap {
		return list, nil
	}
	entries := make(map[string]any, len(list))
	for i, key := range t.keys {
		name, err := e.name(key, s)
		if err != nil {
			return nil, err
		}
		entries[name] = list[i]
	}
	return entries, nil
}

// name gives a text that must come out as a string.
func (e *evaluation) name(t *text, s *scope) (string, error) {
	value, err := e.value(t, s)
	name, isText := value.(string)
	if err == nil && !isText {
		return "", fmt.Errorf("%s gives no text", celeval.Quote(t.source))
	}
	return name, err
}
