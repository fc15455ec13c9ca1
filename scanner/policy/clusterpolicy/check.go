package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/scanner/policy"
)

// check is one of deny, a pattern, anyPattern and foreach.
type check struct {
	deny     *conditions
	patterns []*patternTemplate
	// isAny is set for anyPattern.
	isAny bool
	loops []*loop
}

// loop is an entry of foreach.
type loop struct {
	list *query
	// ofContainers is set where the elements are a pod's containers, which messages then name.
	ofContainers bool
	// depth counts the loops around it.
	depth int
	// elementScope is nil where a map, and nothing else, becomes what patterns are held against.
	elementScope *bool
	// The element and its index have two names each, one of which says how deep the loop lies.
	elementNames, indexNames [2]string
	context                  []*entry
	preconditions            *conditions
	check                    *check
}

// status is what a rule, or a part of one, makes of an object.
type status int

const (
	// unmatched is where the rule is not for the object.
	unmatched status = iota
	// vacuous is where it is, but the object has nothing that it looks at.
	vacuous
	passed
	failed
	erred
)

// outcome is a status, with a message unless it is a pass.
type outcome struct {
	status         status
	message, field string
}

func (o outcome) isViolation() bool { return o.status >= failed }

func failure(err error) outcome { return outcome{status: erred, message: err.Error()} }

// check compiles a check that is nested in the given number of loops.
func (c *compiler) check(path string, spec checkSpec, depth int) *check {
	compiled := &check{}
	switch {
	case spec.Deny != nil:
		compiled.deny = c.conditions(path+".deny.conditions", spec.Deny.Conditions)
	case spec.Pattern != nil:
		compiled.patterns = append(compiled.patterns, c.pattern(path+".pattern", spec.Pattern, spec.under))
	case spec.AnyPattern != nil:
		compiled.isAny = true
		patterns, _ := spec.AnyPattern.([]any)
		if len(patterns) == 0 {
			c.failf(path+".anyPattern", "it must be a list of patterns")
		}
		for i, given := range patterns {
			compiled.patterns = append(compiled.patterns, c.pattern(fmt.Sprintf("%s.anyPattern[%d]", path, i), given, spec.under))
		}
	default:
		for i, given := range spec.ForEach {
			compiled.loops = append(compiled.loops, c.loop(fmt.Sprintf("%s.foreach[%d]", path, i), given, depth))
		}
	}
	return compiled
}

// containersPattern is for spec.containers, spec.[initContainers, containers][] and their like.
var containersPattern = regexp.MustCompile(`^request\.object\.spec\..*[cC]ontainers[\[\]* ]*$`)

func (c *compiler) loop(path string, spec forEachSpec, depth int) *loop {
	if spec.List == "" {
		c.failf(path, "it needs a list")
	}
	if countTrue(spec.Pattern != nil, spec.AnyPattern != nil, spec.Deny != nil, len(spec.ForEach) > 0) != 1 {
		c.failf(path, "it needs exactly one of pattern, anyPattern, deny and foreach")
	}
	if strings.Contains(spec.List, "{{") {
		c.failf(path+".list", "it is a JMESPath by itself, and takes no {{ }}")
	}
	l := &loop{list: c.query(path+".list", spec.List), depth: depth, elementScope: spec.ElementScope}
	l.ofContainers = containersPattern.MatchString(spec.List)
	c.use(path+".list", l.list)
	l.elementNames = [2]string{"element", "element" + strconv.Itoa(depth)}
	l.indexNames = [2]string{"elementIndex", "elementIndex" + strconv.Itoa(depth)}
	c.declared = slices.Concat(c.declared, l.elementNames[:], l.indexNames[:])
	l.context = c.context(path+".context", spec.Context)
	l.preconditions = c.conditions(path+".preconditions", spec.Preconditions)
	l.check = c.check(path, spec.checkSpec, depth+1)
	return l
}

// neverAtRest reports whether the check can fail only on other operations than CREATE.
func (c *check) neverAtRest() bool {
	if c.deny != nil {
		return c.deny.neverAtRest()
	}
	return len(c.loops) > 0 && !slices.ContainsFunc(c.loops, func(l *loop) bool { return !l.neverAtRest() })
}

func (l *loop) neverAtRest() bool { return l.preconditions.neverAtRest() || l.check.neverAtRest() }

func (c *check) hasPattern(test func(*patternTemplate) bool) bool {
	return slices.ContainsFunc(c.patterns, test) || slices.ContainsFunc(c.loops, func(l *loop) bool { return l.check.hasPattern(test) })
}

// run applies a check. Patterns are held against the subject, which is nil for the object itself.
func (e *evaluation) run(c *check, subject map[string]any, s *scope) outcome {
	switch {
	case c.deny != nil:
		return e.deny(c.deny, s)
	case len(c.loops) > 0:
		return e.runLoops(c.loops, subject, s)
	case subject == nil && e.in.Operation() == "DELETE":
		return outcome{status: vacuous}
	case subject == nil:
		subject = objectOf(e.in)
	}
	return e.runPatterns(c, subject, s)
}

func (e *evaluation) deny(c *conditions, s *scope) outcome {
	met, held, err := e.meets(c, s)
	if err != nil {
		return failure(err)
	}
	if !met {
		return outcome{status: passed}
	}
	messages := []string{e.say(e.rule.message, s)}
	for _, each := range held {
		messages = append(messages, e.say(each.message, s))
	}
	messages = slices.DeleteFunc(messages, func(message string) bool { return message == "" })
	return outcome{status: failed, message: cmp.Or(strings.Join(messages, "; "), "the rule's deny conditions hold")}
}

func (e *evaluation) runPatterns(c *check, subject map[string]any, s *scope) outcome {
	patterns := make([]*pattern, len(c.patterns))
	for i, given := range c.patterns {
		var err error
		patterns[i], err = e.patternOf(given, s)
		if err != nil {
			return failure(err)
		}
	}
	var places []string
	for _, p := range patterns {
		compared := &comparison{evaluation: e}
		m := compared.compare(subject, p)
		if m == nil {
			return outcome{status: passed}
		}
		if m.skips() {
			continue
		}
		if anchor := compared.missingAnchor(); anchor != "" && m.kind != forbidden && !c.isAny {
			return failure(fmt.Errorf("the pattern does not hold at %s, and the key of its anchor %s is nowhere", m.field(), anchor))
		}
		if !slices.Contains(places, m.field()) {
			places = append(places, m.field())
		}
	}
	if len(places) == 0 {
		return outcome{status: vacuous}
	}
	message := cmp.Or(e.say(e.rule.message, s), "the rule's pattern does not hold")
	message = policy.Detach(message, policy.MaxMessageBytes/2) + " (at " + strings.Join(places, " or ") + ")"
	if len(places) > 1 {
		return outcome{status: failed, message: message}
	}
	return outcome{status: failed, message: message, field: policy.Detach(places[0], policy.MaxErrorBytes)}
}

// runLoops ends at the first element that fails. A list that is missing has no elements.
func (e *evaluation) runLoops(loops []*loop, subject map[string]any, s *scope) outcome {
	result := outcome{status: vacuous}
	var unlisted error
	for _, l := range loops {
		found, err := e.ask(l.list, s)
		if err != nil && !errors.Is(err, errMissing) {
			unlisted = err
		}
		list, isList := found.([]any)
		if !isList {
			list = []any{found}
		}
		for i, element := range list {
			each := e.runElement(l, element, i, subject, s)
			if each.isViolation() {
				return each
			}
			result.status = max(result.status, each.status)
		}
	}
	if result.status == vacuous && unlisted != nil {
		return failure(unlisted)
	}
	return result
}

func (e *evaluation) runElement(l *loop, element any, index int, subject map[string]any, s *scope) outcome {
	e.Work(0)
	if element == nil {
		return outcome{status: vacuous}
	}
	entries, isMap := element.(map[string]any)
	switch {
	case l.elementScope != nil && *l.elementScope && !isMap:
		return failure(errors.New("elementScope is true, and an element is not a map"))
	case isMap && (l.elementScope == nil || *l.elementScope):
		subject = entries
	}
	for i := range l.elementNames {
		s = s.with(l.elementNames[i], element).with(l.indexNames[i], float64(index))
	}
	s = s.withContext(l.context)
	// Rules rely on Kyverno passing over an element whose preconditions fail to find a key.
	if met, _, _ := e.meets(l.preconditions, s); !met {
		return outcome{status: vacuous}
	}
	result := e.run(l.check, subject, s)
	result.field = "" // It is a place in the element, and not in the object.
	if name, isNamed := entries["name"].(string); isNamed && l.ofContainers && result.isViolation() {
		result.message = "container " + policy.Detach(name, policy.MaxErrorBytes) + ": " + result.message
	}
	return result
}
