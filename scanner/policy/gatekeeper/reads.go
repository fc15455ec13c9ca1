package gatekeeper

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/fields"
)

// regoUsage is what a template reads of a stored object.
type regoUsage struct {
	verdictFields, messageFields *fields.Set
	lookupFields                 *fields.Set
	namespaceObject              bool
}

// analysis walks compiled Rego in the order that it runs, following calls into their functions.
// Whatever it does not understand makes it count the whole object as read.
type analysis struct {
	compiler                *ast.Compiler
	input, review, metadata *fields.Set
	inventory               *fields.Set
	// name stands in for the object's name, which many templates only put into their messages.
	name          *fields.Set
	named, unsure bool
	needsUser     bool
	budget        int
	rules         map[*ast.Rule]outcome
	// inRequest is set where the operation and the old object may be anything, and not those of an audit.
	inRequest bool
	// decider is nil where only literals are compared.
	decider *decider
	// undefined is set when the current expression is sure to fail for a stored object.
	undefined bool
	// doubtful is set once the current rule has passed an expression that may fail.
	doubtful bool
	// inArray counts enclosing array comprehensions, and iterated is set once a loop is passed.
	inArray  int
	iterated bool
}

type outcome struct {
	value
	defined, needsUser bool
}

func newAnalysis(compiler *ast.Compiler) *analysis {
	a := &analysis{compiler: compiler, input: &fields.Set{}, inventory: &fields.Set{}, name: &fields.Set{}, budget: 100_000, rules: map[*ast.Rule]outcome{}}
	a.review = a.input.Field("review")
	a.metadata = a.review.Field("object", "metadata")
	return a
}

func analyse(compiler *ast.Compiler, violations []*ast.Rule) regoUsage {
	a := newAnalysis(compiler)
	for _, rule := range violations {
		a.violationRule(rule)
	}
	var usage regoUsage
	usage.verdictFields = new(fields.Set).Add(a.review.Field("object"))
	usage.messageFields = &fields.Set{}
	// No template names the empty key, so where that is read, all keys are.
	a.unsure = a.unsure || a.input.Reaches("") || a.input.Reaches("review", "")
	usage.lookupFields = inventoryReads(a.inventory)
	if a.unsure {
		usage.verdictFields.Whole()
		usage.lookupFields.Whole()
	}
	usage.namespaceObject = a.unsure || a.input.Reaches("review", "namespaceObject")
	if usage.namespaceObject {
		usage.lookupFields.Add(a.review.Field("namespaceObject"))
	}
	if usage.namespaceObject || a.input.Reaches("review", "namespace") {
		usage.verdictFields.Field("metadata", "namespace")
	}
	if !a.name.Empty() {
		usage.verdictFields.Field("metadata", "name")
	} else if a.named {
		usage.messageFields.Field("metadata", "name")
	}
	return usage
}

// violationRule reports whether a rule may find a violation.
func (a *analysis) violationRule(rule *ast.Rule) bool {
	vars := bindings{}
	a.needsUser = false
	live := a.body(rule.Body, vars)
	if live {
		a.violation(rule.Head.Key, vars)
	}
	return live
}

// violation notes what a violation reads. The object's name there affects only the message.
func (a *analysis) violation(key *ast.Term, vars bindings) {
	if key == nil {
		a.unsure = true
	} else if object, ok := key.Value.(ast.Object); ok {
		object.Foreach(func(_, said *ast.Term) { a.term(said, vars).shape.Without(a.name).Whole() })
	} else {
		a.term(key, vars).shape.Whole()
	}
}

// inspect notes that a value's own type or scalar is used. Reaching a field has marked that already.
func (a *analysis) inspect(v value) value {
	if v.shape.Is(a.name) {
		a.name.Whole()
	}
	return v
}

// body reports false where the body cannot hold for a stored object.
func (a *analysis) body(body ast.Body, vars bindings) bool {
	outer := a.undefined
	defer func() { a.undefined = outer }()
	for _, expr := range body {
		a.budget--
		if a.budget < 0 || len(expr.With) > 0 {
			a.unsure = true
			a.doubtful = true
			return true
		}
		decided := a.decider.decide(expr, vars, a.review)
		if decided != nil && len(decided.results) == 0 {
			return false
		}
		doubtful, certain := a.doubtful, decided != nil && decided.exact || namesReview(expr, vars)
		a.undefined = false
		result := a.expr(expr, vars)
		a.doubtful = doubtful || !certain && (expr.Negated || !result.surelyTrue)
		if fails := a.undefined || result.isFalse(); fails && !expr.Negated || expr.Negated && !fails && result.surelyTrue {
			return false
		}
		if a.decider != nil {
			vars.learn(expr, decided, a.review)
		}
	}
	return true
}

// namesReview is for the expression by which the compiler gives input.review a name, which cannot fail.
func namesReview(expr *ast.Expr, vars bindings) bool {
	review := ast.RefTerm(ast.InputRootDocument, ast.StringTerm("review"))
	return expr.IsEquality() && !expr.Negated && vars.isFree(expr.Operand(0)) && expr.Operand(1).Equal(review)
}

// nested is for a body whose variables are its own, and of which only its truth counts.
func (a *analysis) nested(body ast.Body, outer bindings) value {
	a.doubtful = false
	if !a.body(body, maps.Clone(outer)) {
		return exactly(ast.BooleanTerm(false))
	}
	return value{surelyTrue: !a.doubtful}
}

// expr gives the value that an expression tests, if it tests one.
func (a *analysis) expr(expr *ast.Expr, vars bindings) value {
	switch terms := expr.Terms.(type) {
	case *ast.Term:
		return a.inspect(a.term(terms, vars))
	case []*ast.Term:
		if !expr.IsEquality() {
			return a.call(expr.Operator(), expr.Operands(), vars)
		}
		a.unify(terms[1], terms[2], vars)
	case *ast.Every:
		inner, domain := maps.Clone(vars), a.term(terms.Domain, vars)
		if terms.Key != nil {
			a.match(terms.Key, value{shape: domain.shape.Built()}, inner)
		}
		a.match(terms.Value, value{shape: domain.shape.Each()}, inner)
		a.body(terms.Body, inner)
	case *ast.Not:
		a.undefined = a.nested(terms.Body, vars).surelyTrue
	case *ast.LogicalAnd:
		left, right := a.nested(terms.Lhs, vars), a.nested(terms.Rhs, vars)
		a.undefined = left.isFalse() || right.isFalse()
	case *ast.LogicalOr:
		left, right := a.nested(terms.Lhs, vars), a.nested(terms.Rhs, vars)
		a.undefined = left.isFalse() && right.isFalse()
	default:
		a.unsure = true
	}
	return value{}
}

func (a *analysis) unify(left, right *ast.Term, vars bindings) {
	if vars.isFree(right) {
		left, right = right, left
	}
	if vars.isFree(right) { // Both are bound later, and then to each other.
		a.unsure = true
	}
	a.match(left, a.term(right, vars), vars)
}

// match binds a free variable to a value, or else compares the two.
func (a *analysis) match(pattern *ast.Term, v value, vars bindings) {
	if vars.isFree(pattern) {
		vars[pattern.Value.(ast.Var)] = v
		return
	}
	other := a.term(pattern, vars)
	a.compare(v, other)
	a.undefined = a.undefined || v.differsFrom(other)
}

func (a *analysis) compare(x, y value) {
	if a.inspect(x).constant == nil && a.inspect(y).constant == nil {
		x.shape.Or(y.shape).Whole()
	}
	a.inspect(y)
}

func (a *analysis) term(term *ast.Term, vars bindings) value {
	switch t := term.Value.(type) {
	case ast.Null, ast.Boolean, ast.Number, ast.String:
		return value{constant: t}
	case ast.Var:
		if ast.RootDocumentNames.Contains(term) {
			return a.ref(ast.Ref{term}, vars)
		}
		if vars.isFree(term) { // It is part of a pattern, whose other side is read whole.
			vars[t] = value{}
		}
		return vars[t]
	case ast.Ref:
		return a.ref(t, vars)
	case *ast.Array:
		if t.IsGround() {
			return exactly(term)
		}
		return a.collection(t.Foreach, vars)
	case ast.Set:
		return a.collection(t.Foreach, vars)
	case ast.Object:
		t.Foreach(func(key, element *ast.Term) { a.term(key, vars).shape.Or(a.term(element, vars).shape).Whole() })
	case *ast.ArrayComprehension:
		a.inArray++
		defer func() { a.inArray-- }()
		return a.comprehension(t.Body, nil, t.Term, ast.ArrayTerm(), vars)
	case *ast.SetComprehension:
		return a.comprehension(t.Body, nil, t.Term, ast.SetTerm(), vars)
	case *ast.ObjectComprehension:
		entries := a.comprehension(t.Body, t.Key, t.Value, ast.ObjectTerm(), vars)
		entries.shape.Whole()
		return value{options: entries.options}
	default:
		a.unsure = true
	}
	return value{}
}

func (a *analysis) collection(each func(func(*ast.Term)), vars bindings) value {
	var elements *fields.Shape
	each(func(element *ast.Term) { elements = elements.Or(a.inspect(a.term(element, vars)).shape) })
	return value{shape: fields.CollectionOf(elements)}
}

func (a *analysis) comprehension(body ast.Body, key, element, empty *ast.Term, outer bindings) value {
	vars, iterated := maps.Clone(outer), a.iterated
	defer func() { a.iterated = iterated }()
	if !a.body(body, vars) {
		return exactly(empty)
	}
	if key != nil {
		a.term(key, vars).shape.Whole()
	}
	return value{shape: fields.CollectionOf(a.inspect(a.term(element, vars)).shape)}
}

func (a *analysis) ref(ref ast.Ref, vars bindings) value {
	var at value
	rest := ref[1:]
	switch {
	case ref[0].Equal(ast.InputRootDocument):
		at.shape = fields.ShapeOf(a.input)
	case ref.HasPrefix(inventoryRoot()):
		at.shape = fields.ShapeOf(a.inventory)
		rest = ref[len(inventoryRoot()):]
	case ref[0].Equal(ast.DefaultRootDocument):
		rules := a.compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{})
		if len(rules) == 0 || slices.ContainsFunc(rules, func(rule *ast.Rule) bool {
			return !ref.HasPrefix(rule.Ref().GroundPrefix()) || !rule.Ref().GroundPrefix().Equal(rules[0].Ref().GroundPrefix())
		}) {
			a.unsure = true
			return value{}
		}
		at = a.apply(rules, nil)
		rest = ref[len(rules[0].Ref().GroundPrefix()):]
	default:
		at = a.term(ref[0], vars)
	}
	for _, step := range rest {
		a.undefined = a.undefined || at.isEmpty()
		if vars.isFree(step) {
			// In a set the variable is the element. In an array, elements that only a part of was
			// read must not collapse or change places.
			vars[step.Value.(ast.Var)] = value{shape: at.shape.Built()}
			a.iterated = true
			if a.inArray > 0 {
				at.shape.Built().Whole()
			}
			at = value{shape: at.shape.Each()}
		} else {
			at = a.index(at, a.term(step, vars))
		}
	}
	return at
}

func (a *analysis) index(of, key value) value {
	name, isText := key.constant.(ast.String)
	switch {
	case of.constant != nil:
		a.undefined = true
	case !isText:
		key.shape.Or(of.shape.Built()).Whole()
		return value{shape: of.shape.Each()}
	case name == "name" && (of.shape.Is(a.metadata) || of.shape.Is(a.review)):
		a.named = true
		return value{shape: of.shape.Without(a.metadata).Without(a.review).Field("name").Or(fields.ShapeOf(a.name))}
	case of.shape.Is(a.review) && name == "userInfo":
		a.needsUser = true
	case of.isOnly(a.review) && !a.inRequest && name == "operation":
		return value{constant: ast.String("")}
	case of.isOnly(a.review) && !a.inRequest && name == "oldObject":
		return value{constant: ast.Null{}}
	}
	return value{shape: of.shape.Field(string(name))}
}
