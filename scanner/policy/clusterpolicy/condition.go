package clusterpolicy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

// conditions hold where one of `any` does, if that is given, and all of `all`.
type conditions struct {
	any, all []*condition
	hasAny   bool
}

type condition struct {
	key, value *template
	operator   operator
	message    *text
	// atRest is its result for every stored object, where only the operation decides it.
	atRest *bool
}

// conditions takes a map of any and all, or a list that stands for all. Nil always holds.
func (c *compiler) conditions(path string, given any) *conditions {
	compiled := &conditions{}
	switch given := given.(type) {
	case nil:
	case []any:
		compiled.all = c.conditionList(path, given)
	case map[string]any:
		c.checkKeys(path, given, "any", "all")
		compiled.hasAny = given["any"] != nil
		compiled.any = c.conditionList(path+".any", given["any"])
		compiled.all = c.conditionList(path+".all", given["all"])
	default:
		c.failf(path, "it must be a list of conditions, or have them under any or all")
	}
	return compiled
}

// checkKeys is for fields that the API server does not check, so it refuses a stray key in a cluster too.
func (c *compiler) checkKeys(path string, given map[string]any, known ...string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, key) {
			c.failf(path+"."+key, "unknown field; there are %s", strings.Join(known, ", "))
		}
	}
}

func (c *compiler) conditionList(path string, given any) []*condition {
	list, isList := given.([]any)
	if given != nil && !isList {
		c.failf(path, "it must be a list of conditions")
	}
	compiled := make([]*condition, len(list))
	for i, element := range list {
		compiled[i] = c.condition(fmt.Sprintf("%s[%d]", path, i), element)
	}
	return compiled
}

func (c *compiler) condition(path string, element any) *condition {
	given, _ := element.(map[string]any)
	c.checkKeys(path, given, "key", "operator", "value", "message")
	name := fields.At[string](given, "operator")
	if given["key"] == nil || name == "" {
		c.failf(path, "a condition needs a key and an operator")
	}
	compiled := &condition{
		key: c.template(path+".key", given["key"]), value: c.template(path+".value", given["value"]),
		operator: operatorNamed(name), message: c.text(path+".message", fields.At[string](given, "message")),
	}
	if compiled.operator == nil {
		c.failf(path+".operator", "%q is none of Equals, NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan, LessThan and their like", name)
	}
	if c.err == nil {
		compiled.atRest = c.decideAtRest(compiled)
	}
	return compiled
}

// decideAtRest evaluates a condition that reads the operation and nothing else.
func (c *compiler) decideAtRest(given *condition) *bool {
	a := newAnalysis(nil)
	a.template(given.key, nil).Whole()
	a.template(given.value, nil).Whole()
	request := a.requestReads()
	if !request.Reaches("operation") || request.ReadsFrom(fields.Place{Except: []string{"operation"}}) || a.readsMore {
		return nil
	}
	e := &evaluation{Evaluator: &jmes.Evaluator{}, rule: &rule{}, functions: c.functions()}
	limits := jmes.Limits{Deadline: c.deadline, Allow: func(bytes int) error {
		if bytes > 1<<20 {
			return policy.ErrMemory
		}
		return nil
	}}
	var result *bool
	_ = e.Within(limits, func() { // One that is too large stays undecided.
		if holds, err := e.holds(given, &scope{name: "request", value: map[string]any{"operation": "CREATE"}}); err == nil {
			result = &holds
		}
	})
	return result
}

func (c *condition) is(result bool) bool { return c.atRest != nil && *c.atRest == result }

// neverAtRest reports whether the conditions hold only for other operations than CREATE.
func (c *conditions) neverAtRest() bool {
	isFalse := func(each *condition) bool { return each.is(false) }
	mayHold := func(each *condition) bool { return !each.is(false) }
	return slices.ContainsFunc(c.all, isFalse) || len(c.any) > 0 && !slices.ContainsFunc(c.any, mayHold)
}

func (e *evaluation) holds(c *condition, s *scope) (bool, error) {
	key, err := e.fill(c.key, s)
	if err != nil {
		return false, err
	}
	value, err := e.fill(c.value, s)
	return err == nil && key != nil && c.operator(e, key, value), err
}

// meets also gives the conditions that held, whose messages a denial has.
func (e *evaluation) meets(c *conditions, s *scope) (met bool, held []*condition, err error) {
	for _, each := range c.any {
		holds, err := e.holds(each, s)
		if err != nil {
			return false, nil, err
		}
		if holds {
			held = append(held, each)
			break
		}
	}
	met = !c.hasAny || len(held) > 0
	for _, each := range c.all { // As in Kyverno, an error here counts even where none of `any` held.
		holds, err := e.holds(each, s)
		if !holds {
			return false, nil, err
		}
		held = append(held, each)
	}
	return met, held, nil
}
