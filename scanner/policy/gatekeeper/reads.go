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
	unauditable                  string
	// partly is set where some of the violation rules need a request, and others do not.
	partly bool
}

// value is what is known of a Rego value before evaluation.
type value struct {
	shape    *fields.Shape
	constant ast.Value
}

type bindings map[ast.Var]value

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
	// undefined is set when the current expression is sure to fail for a stored object.
	undefined bool
	// inArray counts enclosing array comprehensions, and iterated is set once a loop is passed.
	inArray  int
	iterated bool
}

type outcome struct {
	value
	defined, needsUser bool
}

func analyse(compiler *ast.Compiler, violation ast.Ref) regoUsage {
	a := &analysis{compiler: compiler, input: &fields.Set{}, inventory: &fields.Set{}, name: &fields.Set{}, budget: 100_000, rules: map[*ast.Rule]outcome{}}
	a.review = a.input.Field("review")
	a.metadata = a.review.Field("object", "metadata")
	usage := regoUsage{unauditable: "it applies only to requests with an operation or an old object, and an audit has neither"}
	judgesStored := false
	for _, rule := range compiler.GetRulesExact(violation) {
		vars := bindings{}
		a.needsUser = false
		live := a.body(rule.Body, vars)
		if live {
			a.violation(rule.Head.Key, vars)
		}
		switch {
		case live && a.needsUser:
			usage.unauditable = "it reads input.review.userInfo, and a stored object has no user"
			usage.partly = true
		case live:
			judgesStored = true
		default:
			usage.partly = true
		}
	}
	usage.partly = usage.partly && judgesStored
	if judgesStored {
		usage.unauditable = ""
	}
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
			return true
		}
		a.undefined = false
		a.expr(expr, vars)
		if a.undefined && !expr.Negated {
			return false
		}
	}
	return true
}

func (a *analysis) expr(expr *ast.Expr, vars bindings) {
	switch terms := expr.Terms.(type) {
	case *ast.Term:
		a.inspect(a.term(terms, vars))
	case []*ast.Term:
		if expr.IsEquality() {
			a.unify(terms[1], terms[2], vars)
			return
		}
		a.call(expr.Operator(), expr.Operands(), vars)
	case *ast.Every:
		inner, domain := maps.Clone(vars), a.term(terms.Domain, vars)
		if terms.Key != nil {
			a.match(terms.Key, value{shape: domain.shape.Built()}, inner)
		}
		a.match(terms.Value, value{shape: domain.shape.Each()}, inner)
		a.body(terms.Body, inner)
	default:
		a.unsure = true
	}
}

func (vars bindings) isFree(term *ast.Term) bool {
	name, isVar := term.Value.(ast.Var)
	_, bound := vars[name]
	return isVar && !bound && !ast.RootDocumentNames.Contains(term)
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
	a.undefined = a.undefined || v.constant != nil && other.constant != nil && v.constant.Compare(other.constant) != 0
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
		return a.collection(t.Foreach, vars)
	case ast.Set:
		return a.collection(t.Foreach, vars)
	case ast.Object:
		t.Foreach(func(key, element *ast.Term) { a.term(key, vars).shape.Or(a.term(element, vars).shape).Whole() })
	case *ast.ArrayComprehension:
		a.inArray++
		defer func() { a.inArray-- }()
		return a.comprehension(t.Body, nil, t.Term, vars)
	case *ast.SetComprehension:
		return a.comprehension(t.Body, nil, t.Term, vars)
	case *ast.ObjectComprehension:
		a.comprehension(t.Body, t.Key, t.Value, vars).shape.Whole()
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

func (a *analysis) comprehension(body ast.Body, key, element *ast.Term, outer bindings) value {
	vars, iterated := maps.Clone(outer), a.iterated
	defer func() { a.iterated = iterated }()
	if !a.body(body, vars) {
		return value{}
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
	case of.shape.Is(a.review) && of.shape.Without(a.review) == nil && name == "operation":
		return value{constant: ast.String("")}
	case of.shape.Is(a.review) && of.shape.Without(a.review) == nil && name == "oldObject":
		return value{constant: ast.Null{}}
	}
	return value{shape: of.shape.Field(string(name))}
}

// apply gives the value of a rule or a function, over all its definitions.
func (a *analysis) apply(rules []*ast.Rule, args []value) value {
	var result value
	defined, sources := 0, 0
	for _, first := range rules {
		for rule := first; rule != nil; rule = rule.Else {
			known, found := a.rules[rule]
			if !found {
				needsUser := a.needsUser
				a.needsUser = false
				known = a.rule(rule, args)
				known.needsUser = a.needsUser
				a.needsUser = needsUser
				if len(rule.Head.Args) == 0 {
					a.rules[rule] = known
				}
			}
			a.needsUser = a.needsUser || known.needsUser
			if known.defined {
				defined++
				result.shape = result.shape.Or(known.shape)
			}
			if known.shape != nil && !isCollection(rule) {
				sources++
			}
		}
	}
	if sources > 1 { // Whether they conflict depends on all of them.
		result.shape.Whole()
	}
	a.undefined = a.undefined || defined == 0 && !isCollection(rules[0])
	return result
}

func isCollection(rule *ast.Rule) bool {
	return rule.Head.RuleKind() == ast.MultiValue || !rule.Head.Ref().IsGround()
}

func (a *analysis) rule(rule *ast.Rule, args []value) outcome {
	iterated, undefined := a.iterated, a.undefined
	defer func() {
		a.iterated = iterated
		a.undefined = undefined
	}()
	a.iterated = false
	a.undefined = false
	vars := bindings{}
	for i, parameter := range rule.Head.Args {
		if i < len(args) {
			a.match(parameter, args[i], vars)
		}
	}
	if a.undefined || !a.body(rule.Body, vars) {
		return outcome{}
	}
	head := rule.Head.Ref()
	for _, key := range head[len(head.GroundPrefix()):] {
		a.term(key, vars).shape.Whole()
	}
	if rule.Head.RuleKind() == ast.MultiValue && head.IsGround() {
		return outcome{value: value{shape: fields.CollectionOf(a.inspect(a.term(rule.Head.Key, vars)).shape)}, defined: true}
	}
	var result value
	for _, term := range []*ast.Term{rule.Head.Key, rule.Head.Value} {
		if term != nil {
			result.shape = result.shape.Or(a.term(term, vars).shape)
		}
	}
	if a.iterated || isCollection(rule) { // Several results conflict unless they are equal.
		result.shape.Whole()
		result.shape = nil
	}
	return outcome{value: result, defined: true}
}

func (a *analysis) call(operator ast.Ref, operands []*ast.Term, vars bindings) {
	arity := a.compiler.GetArity(operator)
	if arity < 0 || arity > len(operands) {
		a.unsure = true
		return
	}
	var result value
	if name := operator.String(); name == "sprintf" {
		result = a.sprintf(operands[0], operands[1], vars)
	} else {
		args := make([]value, arity)
		for i := range args {
			args[i] = a.term(operands[i], vars)
		}
		if rules := a.compiler.GetRulesExact(operator); len(rules) > 0 {
			result = a.apply(rules, args)
		} else {
			result = a.builtin(name, args)
		}
	}
	if len(operands) > arity {
		a.match(operands[arity], result, vars)
	} else {
		a.inspect(result)
		a.undefined = a.undefined || result.constant == ast.Boolean(false)
	}
}

// sprintf passes the name on without deciding anything by it.
func (a *analysis) sprintf(format, list *ast.Term, vars bindings) (result value) {
	a.term(format, vars).shape.Whole()
	literal, ok := list.Value.(*ast.Array)
	if !ok {
		a.term(list, vars).shape.Whole()
		return result
	}
	literal.Foreach(func(element *ast.Term) {
		shape := a.term(element, vars).shape
		shape.Without(a.name).Whole()
		if shape.Is(a.name) {
			result.shape = fields.ShapeOf(a.name)
		}
	})
	return result
}

func (a *analysis) builtin(name string, args []value) value {
	switch name {
	case "equal", "neq":
		a.compare(args[0], args[1])
		if args[0].constant != nil && args[1].constant != nil {
			return value{constant: ast.Boolean((args[0].constant.Compare(args[1].constant) == 0) == (name == "equal"))}
		}
		return value{}
	case "object.get":
		if _, isText := args[1].constant.(ast.String); isText {
			undefined := a.undefined
			defer func() { a.undefined = undefined }()
			return value{shape: a.index(args[0], args[1]).shape.Or(args[2].shape)}
		}
	case "count":
		a.inspect(args[0]).shape.Built().Whole() // Equal elements of a set count once.
		args[0].shape.Each()
		return value{}
	case "is_string", "is_number", "is_boolean", "is_array", "is_object", "is_set", "is_null", "type_name":
		return value{}
	case "array.concat":
		return value{shape: fields.CollectionOf(args[0].shape.Each().Or(args[1].shape.Each()))}
	}
	for _, arg := range args {
		arg.shape.Whole()
	}
	return value{}
}
