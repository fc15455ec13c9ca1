package gatekeeper

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/fields"
)

// apply gives the value of a rule or a function, over all its definitions.
func (a *analysis) apply(rules []*ast.Rule, args []value) value {
	var result value
	defined, sources, mayBeAnything := 0, 0, false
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
				result.options = append(result.options, known.options...)
				result.surelyTrue = result.surelyTrue || known.surelyTrue && rule == first
				mayBeAnything = mayBeAnything || known.options == nil
			}
			if known.shape != nil && !isCollection(rule) {
				sources++
			}
		}
	}
	if sources > 1 { // Whether they conflict depends on all of them.
		result.shape.Whole()
	}
	if mayBeAnything || len(result.options) > mostResults {
		result.options = nil
	}
	if head := rules[0].Head; defined == 0 && head.RuleKind() == ast.MultiValue && head.Ref().IsGround() {
		return exactly(ast.SetTerm())
	}
	if defined == 0 && isCollection(rules[0]) {
		return exactly(ast.ObjectTerm())
	}
	a.undefined = a.undefined || defined == 0
	return result
}

func isCollection(rule *ast.Rule) bool {
	return rule.Head.RuleKind() == ast.MultiValue || !rule.Head.Ref().IsGround()
}

func (a *analysis) rule(rule *ast.Rule, args []value) outcome {
	iterated, undefined := a.iterated, a.undefined
	a.doubtful = rule.Default
	defer func() {
		a.iterated = iterated
		a.undefined = undefined
	}()
	a.iterated = false
	a.undefined = false
	vars := bindings{}
	for i, parameter := range rule.Head.Args {
		a.doubtful = a.doubtful || !vars.isFree(parameter)
		if i < len(args) {
			a.match(parameter, args[i], vars)
		}
	}
	if a.undefined || !a.body(rule.Body, vars) {
		return outcome{}
	}
	doubtful := a.doubtful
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
			given := a.term(term, vars)
			result.shape = result.shape.Or(given.shape)
			result.options = given.possible()
		}
	}
	if isCollection(rule) {
		result.options = nil
	}
	result.surelyTrue = !doubtful && result.isAlways(ast.BooleanTerm(true).Equal)
	if a.iterated || isCollection(rule) { // Several results conflict unless they are equal.
		result.shape.Whole()
		result.shape = nil
	}
	return outcome{value: result, defined: true}
}

// call gives the result, unless the last operand takes it.
func (a *analysis) call(operator ast.Ref, operands []*ast.Term, vars bindings) value {
	arity := a.compiler.GetArity(operator)
	if arity < 0 || arity > len(operands) {
		a.unsure = true
		return value{}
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
		return value{}
	}
	return a.inspect(result)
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

// get follows object.get where its key, or each key of its path, is a known text.
func (a *analysis) get(of, key, fallback value) (found value, followed bool) {
	var path []*ast.Term
	if options := key.possible(); len(options) == 1 {
		path = options
		if list, isList := options[0].Value.(*ast.Array); isList {
			path = elementsOf(ast.NewTerm(list))
		}
	}
	isNoText := func(step *ast.Term) bool {
		_, isText := step.Value.(ast.String)
		return !isText
	}
	if len(path) == 0 || slices.ContainsFunc(path, isNoText) {
		return value{}, false
	}
	undefined := a.undefined
	defer func() { a.undefined = undefined }()
	for _, step := range path {
		of = a.index(of, value{constant: step.Value})
	}
	if of.constant != nil { // An audit's request has the key, so the fallback does not apply.
		return of, true
	}
	return value{shape: of.shape.Or(fallback.shape)}, true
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
		if found, followed := a.get(args[0], args[1], args[2]); followed {
			return found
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
