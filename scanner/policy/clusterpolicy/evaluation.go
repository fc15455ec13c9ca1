package clusterpolicy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// queryGrowth is how much larger than its text a compiled query is.
const queryGrowth = 256

// evaluation is the state of one rule while it runs on one object.
type evaluation struct {
	*jmes.Evaluator
	in        *policy.Input
	rule      *rule
	functions jmes.Functions
	// tenant is the one namespace that a Policy may read.
	tenant string
}

// evaluatorOf is shared by all rules that judge an input, one after the other.
func evaluatorOf(in *policy.Input) *jmes.Evaluator {
	return policy.Form(in, func(in *policy.Input) *jmes.Evaluator { return &jmes.Evaluator{Now: in.Now} })
}

// scope is a variable, and through outer all those before it. The nil scope has only Kyverno's own.
type scope struct {
	name  string
	outer *scope
	// entry gives the value when a query first names it, so one that is not used cannot fail.
	entry *entry
	value any
	err   error
}

func (s *scope) with(name string, value any) *scope {
	return &scope{name: name, outer: s, value: value}
}

func (s *scope) withContext(entries []*entry) *scope {
	for _, given := range entries {
		s = &scope{name: given.name, outer: s, entry: given}
	}
	return s
}

// givenNames are the variables that every rule has.
func givenNames() []string {
	return []string{"request", "images", "serviceAccountName", "serviceAccountNamespace"}
}

// define adds a variable to what a query sees, if there is one of that name.
func (e *evaluation) define(visible map[string]any, name string, s *scope) error {
	for ; s != nil; s = s.outer {
		if s.name != name {
			continue
		}
		if pending := s.entry; pending != nil {
			s.entry = nil
			s.value, s.err = e.load(pending, s.outer)
		}
		visible[name] = s.value
		return s.err
	}
	switch name {
	case "request":
		visible[name] = requestOf(e.in)
	case "images":
		images := policy.Form(e.in, imagesOf)
		if images.err != nil { // An error that a default or a loop passed over would hide the other containers.
			e.Stop(images.err)
		}
		if len(images.byList) > 0 {
			visible[name] = images.byList
		}
	case "serviceAccountName", "serviceAccountNamespace":
		if request := e.in.Object.Request(); request != nil {
			visible["serviceAccountNamespace"], visible["serviceAccountName"] = serviceAccountOf(request.UserInfo.Username)
		}
	}
	return nil
}

func serviceAccountOf(user string) (namespace, name string) {
	account, isAccount := strings.CutPrefix(user, serviceAccountPrefix)
	if !isAccount {
		return "", ""
	}
	namespace, name, _ = strings.Cut(account, ":")
	return namespace, name
}

// judged is the object's content, with its numbers as JMESPath has them.
type judged map[string]any

func objectOf(in *policy.Input) map[string]any {
	return policy.Form(in, func(in *policy.Input) judged { return jmes.Floats(in.Content()).(map[string]any) })
}

type request map[string]any

// requestOf gives `request`. That of a stored object is a CREATE by nobody.
func requestOf(in *policy.Input) map[string]any {
	return policy.Form(in, func(in *policy.Input) request {
		content := in.Request("CREATE", "")
		if in.Object.Request() == nil {
			delete(content, "userInfo")
			content["namespace"] = in.Object.Namespace
		} else {
			content = jmes.Floats(content).(map[string]any)
			content["oldObject"] = nil
		}
		if old := in.OldObject(); old != nil {
			content["oldObject"] = jmes.Floats(old)
		}
		content["object"] = objectOf(in)
		return content
	})
}

var errNoQuery = errors.New("it is not valid JMESPath once its variables are put in")

// compiled gives a query as it runs, with the variables in its own text put in.
func (e *evaluation) compiled(q *query, s *scope) (*jmes.Query, error) {
	if q.compiled != nil {
		return q.compiled, nil
	}
	source, err := e.expand(q.computed, s, 0)
	if err != nil {
		return nil, err
	}
	e.Allow(sizes.Times(min(len(source), jmes.MaxQueryBytes), queryGrowth))
	compiled, err := e.functions.Compile(strings.TrimSpace(source))
	if err != nil { // The parser's error may quote what was put in.
		return nil, fmt.Errorf("%s: %w", celeval.Quote(q.source), errNoQuery)
	}
	return compiled, nil
}

// ask runs a query on the variables.
func (e *evaluation) ask(q *query, s *scope) (any, error) {
	compiled, err := e.compiled(q, s)
	if err != nil {
		return nil, err
	}
	names := compiled.Names
	if compiled.ReadsAll {
		names = givenNames()
		for each := s; each != nil; each = each.outer {
			names = append(names, each.name)
		}
	}
	visible := make(map[string]any, len(names))
	for _, name := range names {
		e.Work(0)
		if err := e.define(visible, name, s); err != nil {
			return nil, err
		}
	}
	return e.search(q, compiled, visible)
}

// errMissing is the cause of a query's error where a key on its path is missing.
var errMissing = errors.New("a key on its path is missing")

// search runs a query on a value, and counts the result as held.
func (e *evaluation) search(written *query, compiled *jmes.Query, value any) (any, error) {
	found, err := e.Search(compiled, value)
	if jmes.IsMissing(err) {
		err = errMissing
	}
	if err != nil {
		return nil, fmt.Errorf("%s could not be evaluated: %w", celeval.Quote(written.source), err)
	}
	e.Hold(sizes.Decoded(found))
	return found, nil
}
