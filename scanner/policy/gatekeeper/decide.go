package gatekeeper

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/kubeassay/assay/scanner/fields"
)

const (
	// mostDecisions bounds the expressions that one analysis evaluates, and mostResults the results of each.
	mostDecisions = 2000
	mostResults   = 256
)

var errManyResults = errors.New("the expression has too many results")

// decider evaluates the expressions of a template that depend on no object: only on literals, the
// parameters, and the operation and old object that an audit lacks. OPA runs them, so it makes no
// difference how a test of the operation is spelt.
type decider struct {
	engine *regoEngine
	watch  *watch
	input  *ast.Term
	// knownKeys are those of input.review that the input has.
	knownKeys []string
	// fixedRules says of each rule that has been looked at whether it depends on no object.
	fixedRules map[*ast.Rule]bool
	decisions  int
}

// newDecider knows only the parameters where it is for a request.
func newDecider(e *regoEngine, w *watch, parameters *ast.Term, inRequest bool) *decider {
	review := ast.ObjectTerm(ast.Item(ast.StringTerm("operation"), ast.StringTerm("")), ast.Item(ast.StringTerm("oldObject"), ast.NullTerm()))
	input := ast.ObjectTerm(ast.Item(ast.StringTerm("review"), review), ast.Item(ast.StringTerm("parameters"), parameters))
	d := &decider{engine: e, watch: w, input: input, fixedRules: map[*ast.Rule]bool{}}
	if !inRequest {
		d.knownKeys = []string{"operation", "oldObject"}
	}
	return d
}

// decision is what an expression gives for every object.
type decision struct {
	// results has the variables of each way in which it can hold.
	results []topdown.QueryResult
	// exact is set where each variable that it reads has one possible value, so that it does hold in these ways.
	exact bool
}

// decide gives nil for an expression that depends on the object. review is the place of input.review.
func (d *decider) decide(expr *ast.Expr, vars bindings, review *fields.Set) *decision {
	if d == nil || d.decisions >= mostDecisions {
		return nil
	}
	uses := &dependencies{decider: d, vars: vars, review: review, given: map[ast.Var][]*ast.Term{}}
	uses.walk(expr)
	if uses.open {
		return nil
	}
	d.decisions++
	decided := &decision{exact: true}
	var query ast.Body
	for _, name := range slices.Sorted(maps.Keys(uses.given)) {
		list := ast.VarTerm("options of " + string(name)) // No template can spell these names.
		query.Append(ast.Equality.Expr(list, ast.ArrayTerm(uses.given[name]...)))
		query.Append(ast.Equality.Expr(ast.NewTerm(name), ast.RefTerm(list, ast.VarTerm("index of "+string(name)))))
		decided.exact = decided.exact && len(uses.given[name]) == 1
	}
	query.Append(expr.Copy())
	err := d.engine.newQuery(query, d.input, d.watch).Iter(context.Background(), func(result topdown.QueryResult) error {
		decided.results = append(decided.results, result)
		if len(decided.results) > mostResults {
			return errManyResults
		}
		return nil
	})
	if err != nil {
		return nil
	}
	return decided
}

// valuesOf gives the values that a variable may have after the expression, or nil where that is not known.
func (d *decision) valuesOf(name ast.Var) []*ast.Term {
	var values []*ast.Term
	for _, result := range d.results {
		found := result[name]
		if found == nil || !found.IsGround() {
			return nil
		}
		if !slices.ContainsFunc(values, found.Equal) {
			values = append(values, found)
		}
	}
	return values
}

// dependencies finds what some Rego reads.
type dependencies struct {
	*decider
	vars   bindings
	review *fields.Set
	// given has the values of the variables that it reads, and open is set where it reads anything that is not known.
	given map[ast.Var][]*ast.Term
	open  bool
}

func (u *dependencies) walk(rego any) {
	ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case *ast.With:
			u.open = true
		case ast.Var:
			u.variable(node)
		case ast.Ref:
			u.ref(node)
			return true
		}
		return u.open
	}).Walk(rego)
}

func (u *dependencies) variable(name ast.Var) {
	bound, isBound := u.vars[name]
	if options := bound.possible(); options != nil {
		u.given[name] = options
	} else if isBound || ast.RootDocumentNames.Contains(ast.NewTerm(name)) {
		u.open = true
	}
}

func (u *dependencies) ref(ref ast.Ref) {
	head, _ := ref[0].Value.(ast.Var)
	switch builtin := ast.BuiltinMap[ref.String()]; {
	case builtin != nil && builtin.Nondeterministic, ref.HasPrefix(inventoryRoot()):
		u.open = true
	case ref[0].Equal(ast.InputRootDocument):
		u.open = u.open || !hasKey(ref, 1, "parameters") && (!hasKey(ref, 1, "review") || !hasKey(ref, 2, u.knownKeys...))
	case ref[0].Equal(ast.DefaultRootDocument):
		u.open = u.open || slices.ContainsFunc(u.engine.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{}), u.isOpen)
	case u.vars[head].isOnly(u.review) && hasKey(ref, 1, u.knownKeys...):
		u.given[head] = []*ast.Term{u.input.Get(ast.StringTerm("review"))}
	default:
		u.walk(ref[0])
	}
	for _, step := range ref[1:] {
		u.walk(step)
	}
}

func hasKey(ref ast.Ref, position int, keys ...string) bool {
	return position < len(ref) && slices.ContainsFunc(keys, func(key string) bool { return ref[position].Equal(ast.StringTerm(key)) })
}

// isOpen reports whether a rule's value depends on the object.
func (d *decider) isOpen(rule *ast.Rule) bool {
	fixed, found := d.fixedRules[rule]
	if !found {
		uses := &dependencies{decider: d}
		uses.walk(rule)
		fixed = !uses.open
		d.fixedRules[rule] = fixed
	}
	return !fixed
}
