package celeval

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// folded is the scalar that an expression has for every stored object, where it has one.
type folded struct {
	value ref.Val
	// assumed is set where that is so only because there is no real request.
	assumed bool
}

func (f folded) is(truth bool) bool { return f.value == types.Bool(truth) }

// fold works out what it can without an object, so that branches which cannot be taken read nothing.
func (a *analysis) fold(e ast.Expr) folded {
	result, known := a.constants[e]
	if !known {
		result = a.foldAfresh(e)
		a.constants[e] = result
	}
	return result
}

func (a *analysis) foldAfresh(e ast.Expr) folded {
	if definition := a.definition(e); definition != nil {
		scope := a.scope
		a.scope = nil
		defer func() { a.scope = scope }()
		return a.fold(definition.root())
	}
	switch e.Kind() {
	case ast.LiteralKind:
		return folded{value: e.AsLiteral()}
	case ast.CallKind:
		return a.foldCall(e.AsCall())
	case ast.ComprehensionKind:
		return a.foldSearch(e.AsComprehension())
	case ast.SelectKind:
		if s := e.AsSelect(); s.IsTestOnly() && a.global(s.Operand()) == "request" && s.FieldName() == "operation" {
			return folded{value: types.True}
		}
	default:
	}
	switch path := a.path(e); {
	case path == "request.operation" && !a.at.Unknown:
		return folded{types.String(a.at.Operation), true}
	case a.at.Kind != "" && (path == "object.kind" || path == "request.kind.kind"):
		return folded{value: types.String(a.at.Kind)}
	}
	return folded{}
}

func (a *analysis) foldCall(call ast.CallExpr) folded {
	args := call.Args()
	switch name := call.FunctionName(); name {
	case operators.LogicalNot:
		if operand := a.fold(args[0]); operand.is(true) || operand.is(false) {
			return folded{types.Bool(operand.is(false)), operand.assumed}
		}
	case operators.LogicalAnd, operators.LogicalOr:
		decisive := name == operators.LogicalOr
		left, right := a.fold(args[0]), a.fold(args[1])
		switch {
		case left.is(decisive):
			return left
		case right.is(decisive):
			return right
		case left.is(!decisive) && right.is(!decisive):
			return folded{left.value, left.assumed || right.assumed}
		}
	case operators.Conditional:
		if branch := a.branch(args); branch != nil {
			result := a.fold(branch)
			return folded{result.value, result.assumed || a.fold(args[0]).assumed}
		}
	case operators.Equals, operators.NotEquals:
		if equal := a.foldEquals(args[0], args[1]); equal.value != nil {
			return folded{types.Bool(equal.is(name == operators.Equals)), equal.assumed}
		}
	case operators.In:
		return a.foldIn(args[0], args[1])
	case overloads.StartsWith, overloads.EndsWith, overloads.Contains, overloads.Matches:
		if call.IsMemberFunction() && len(args) == 1 {
			return foldTextTest(name, a.fold(call.Target()), a.fold(args[0]))
		}
	}
	return folded{}
}

// branch returns the side of a conditional that is taken, or nil where that depends on the object.
func (a *analysis) branch(args []ast.Expr) ast.Expr {
	switch condition := a.fold(args[0]); {
	case condition.is(true):
		return args[1]
	case condition.is(false):
		return args[2]
	}
	return nil
}

func (a *analysis) foldEquals(left, right ast.Expr) folded {
	l, r := a.fold(left), a.fold(right)
	if l.value != nil && r.value != nil {
		return folded{l.value.Equal(r.value), l.assumed || r.assumed}
	}
	if l.value == types.NullValue {
		left = right
		r = l
	}
	if name := strings.TrimPrefix(a.path(left), "request."); !a.at.Unknown && r.value == types.NullValue && (name == "object" || name == "oldObject") {
		return folded{types.Bool(name == "oldObject"), true}
	}
	return folded{}
}

// foldTextTest is only for the operation, since other texts may be long.
func foldTextTest(name string, subject, argument folded) folded {
	const longest = 256
	text, isText := subject.value.(types.String)
	part, isPart := argument.value.(types.String)
	if !subject.assumed || !isText || !isPart || len(text)+len(part) > longest {
		return folded{}
	}
	if name == overloads.Matches {
		return folded{text.Match(part), true}
	}
	return folded{text.Receive(name, "", []ref.Val{part}), true}
}

// foldSearch is for list.exists(x, x == item) and list.all(x, x != item), which spell out "in".
func (a *analysis) foldSearch(loop ast.ComprehensionExpr) folded {
	step := loop.LoopStep().AsCall()
	comparisons := map[string]string{operators.LogicalOr: operators.Equals, operators.LogicalAnd: operators.NotEquals}
	comparison, isSearch := comparisons[step.FunctionName()]
	if !isSearch || loop.HasIterVar2() || step.Args()[1].AsCall().FunctionName() != comparison {
		return folded{}
	}
	sides := step.Args()[1].AsCall().Args()
	for i, side := range sides {
		item := sides[1-i]
		if side.AsIdent() != loop.IterVar() || loop.IterVar() == "request" || a.path(item) != "request.operation" {
			continue
		}
		if found := a.foldIn(item, loop.IterRange()); found.value != nil {
			return folded{types.Bool(found.is(comparison == operators.Equals)), found.assumed}
		}
	}
	return folded{}
}

func (a *analysis) foldIn(item, list ast.Expr) folded {
	if a.fold(item).value == nil {
		return folded{}
	}
	elements, isLiteral := a.membersOf(list)
	if !isLiteral {
		return folded{}
	}
	found := folded{types.False, a.fold(item).assumed}
	for _, element := range elements {
		switch equal := a.foldEquals(item, element); {
		case equal.value == nil:
			return folded{}
		case equal.is(true):
			found.value = types.True
		}
	}
	return found
}

// membersOf gives the elements of a list, or the keys of a map, that is written out there or in a variable.
func (a *analysis) membersOf(e ast.Expr) (members []ast.Expr, isLiteral bool) {
	definition := a.definition(e)
	if definition != nil {
		e = definition.root()
	}
	members = e.AsList().Elements()
	for _, entry := range e.AsMap().Entries() {
		members = append(members, entry.AsMapEntry().Key())
	}
	// The names in a variable are not those in scope here.
	if definition != nil && slices.ContainsFunc(members, func(member ast.Expr) bool { return member.Kind() != ast.LiteralKind }) {
		return nil, false
	}
	return members, e.Kind() == ast.ListKind || e.Kind() == ast.MapKind
}

// foldThroughAll also sees that list.all(x, ...) holds where its predicate always does.
func (a *analysis) foldThroughAll(e ast.Expr) folded {
	if e.Kind() == ast.ComprehensionKind && a.fold(e).value == nil {
		if step := e.AsComprehension().LoopStep(); step.Kind() == ast.CallKind && step.AsCall().FunctionName() == operators.LogicalAnd {
			a.scope = append(a.scope, local{name: e.AsComprehension().IterVar()}, local{name: e.AsComprehension().IterVar2()})
			return a.foldThroughAll(step.AsCall().Args()[1])
		}
	}
	return a.fold(e)
}

// NotAuditable says why an expression has no verdict on a stored object, or is empty where it has.
// vacuous is the result that would make the expression pointless at rest: true for a validation
// that then always passes, false for a condition that then never matches.
func (p *Program) NotAuditable(operation string, e *Expression, vacuous bool) string {
	at := AtRest{Operation: operation}
	if result := p.newAnalysis(at).foldThroughAll(e.root()); result.assumed && result.is(vacuous) {
		return "it applies only to updates or deletions, and a stored object has no old object"
	}
	roots := p.Uses(at, e).Roots
	switch request := roots["request"]; {
	case roots["authorizer"] != nil || roots["authorizer.requestResource"] != nil:
		return "it asks the authorizer about the requesting user, and a stored object has none"
	case request.Reaches("userInfo"):
		return "it reads request.userInfo, and a stored object has no user"
	case request.Reaches("options"):
		return "it reads request.options, and a stored object has none"
	case roots["oldObject"] != nil || request.Reaches("oldObject"):
		return "it reads oldObject, and a stored object has none"
	}
	return ""
}

// NeedsAuthorizer reports whether not even an AdmissionReview is enough to evaluate expressions.
func (p *Program) NeedsAuthorizer(expressions ...*Expression) bool {
	roots := p.Uses(AtRest{Unknown: true}, expressions...).Roots
	return roots["authorizer"] != nil || roots["authorizer.requestResource"] != nil
}
