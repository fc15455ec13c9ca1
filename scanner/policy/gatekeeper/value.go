package gatekeeper

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/fields"
)

// value is what is known of a Rego value before evaluation.
type value struct {
	shape    *fields.Shape
	constant ast.Value
	// options are all that it can be, where they are known and it is no constant scalar.
	options []*ast.Term
	// surelyTrue is set for a rule or a call that holds for every object.
	surelyTrue bool
}

func exactly(term *ast.Term) value { return value{options: []*ast.Term{term}} }

// possible is nil where the value may be anything.
func (v value) possible() []*ast.Term {
	if v.constant != nil {
		return []*ast.Term{ast.NewTerm(v.constant)}
	}
	return v.options
}

// isAlways reports whether all that the value can be is known, and passes a test.
func (v value) isAlways(test func(*ast.Term) bool) bool {
	options := v.possible()
	return options != nil && !slices.ContainsFunc(options, func(option *ast.Term) bool { return !test(option) })
}

func (v value) isFalse() bool { return v.isAlways(ast.BooleanTerm(false).Equal) }

func (v value) isEmpty() bool {
	return v.isAlways(func(option *ast.Term) bool {
		collection, isCollection := option.Value.(interface{ Len() int })
		return isCollection && collection.Len() == 0
	})
}

func (v value) differsFrom(other value) bool {
	return v.isAlways(func(own *ast.Term) bool {
		return other.isAlways(func(theirs *ast.Term) bool { return own.Value.Compare(theirs.Value) != 0 })
	})
}

// isOnly reports whether the value is a place, and can be no other.
func (v value) isOnly(place *fields.Set) bool {
	return v.shape.Is(place) && v.shape.Without(place) == nil
}

type bindings map[ast.Var]value

func (vars bindings) isFree(term *ast.Term) bool {
	name, isVar := term.Value.(ast.Var)
	_, bound := vars[name]
	return isVar && !bound && !ast.RootDocumentNames.Contains(term)
}

// learn binds all the variables of an expression that has held, with their values if it was decided.
func (vars bindings) learn(expr *ast.Expr, decided *decision, review *fields.Set) {
	_, isTerm := expr.Terms.(*ast.Term)
	if !isTerm && !expr.IsCall() || expr.Negated { // The variables of the other kinds are their own.
		return
	}
	for name := range expr.Vars(ast.VarVisitorParams{SkipClosures: true, SkipRefCallHead: true}) {
		if ast.RootDocumentNames.Contains(ast.NewTerm(name)) {
			continue
		}
		bound := vars[name]
		// A variable that stands for input.review was given only a part of it.
		if decided != nil && !bound.shape.Is(review) {
			bound.options = decided.valuesOf(name)
		}
		vars[name] = bound
	}
}
