package celeval

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/kubeassay/assay/scanner/fields"
)

// OrValue is the name of an orValue that a dialect redefines as a plain function.
const OrValue = "assay.orValue"

func (e *Expression) root() ast.Expr { return e.ast.NativeRep().Expr() }

type analysis struct {
	Usage
	program *Program
	at      AtRest
	scope   []local
	// Each variable is analysed once and each part folded once, however often it is used.
	shapes    map[*Expression]*fields.Shape
	constants map[ast.Expr]folded
}

type local struct {
	name  string
	shape *fields.Shape
}

func (p *Program) newAnalysis(at AtRest) *analysis {
	return &analysis{
		Usage: Usage{Roots: map[string]*fields.Set{}}, program: p, at: at,
		shapes: map[*Expression]*fields.Shape{}, constants: map[ast.Expr]folded{},
	}
}

func (a *analysis) local(name string) (*fields.Shape, bool) {
	for _, l := range slices.Backward(a.scope) {
		if l.name == name {
			return l.shape, true
		}
	}
	return nil, false
}

// global returns the name that an expression is, unless a comprehension has taken that name.
func (a *analysis) global(e ast.Expr) string {
	if e.Kind() != ast.IdentKind {
		return ""
	}
	name := e.AsIdent()
	if _, shadowed := a.local(name); shadowed {
		return ""
	}
	if name[0] == '.' { // A leading dot reaches past comprehensions.
		return name[1:]
	}
	return name
}

// definition returns the variable or shorthand that an expression names, or nil.
func (a *analysis) definition(e ast.Expr) *Expression {
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		return a.variable(e.AsSelect().Operand(), e.AsSelect().FieldName())
	}
	return a.program.dialect.shorthands[a.global(e)]
}

// variable returns the variable of a name, if the operand is `variables`.
func (a *analysis) variable(operand ast.Expr, name string) *Expression {
	if a.global(operand) != "variables" {
		return nil
	}
	return a.program.variables.byName[name]
}

// field reads one key of an operand.
func (a *analysis) field(operand ast.Expr, name string) *fields.Shape {
	if variable := a.variable(operand, name); variable != nil {
		return a.define(variable)
	}
	return a.visit(operand).Field(name)
}

func (a *analysis) define(e *Expression) *fields.Shape {
	shape, known := a.shapes[e]
	if !known {
		scope := a.scope
		a.scope = nil
		a.shapes[e] = nil
		shape = a.visit(e.root())
		a.scope = scope
		a.shapes[e] = shape
	}
	return shape
}

// visit marks what evaluating an expression reads, and returns what its value may be made of.
func (a *analysis) visit(e ast.Expr) *fields.Shape {
	if a.fold(e).value != nil {
		return nil
	}
	if definition := a.definition(e); definition != nil {
		return a.define(definition)
	}
	switch e.Kind() {
	case ast.IdentKind:
		return a.ident(e)
	case ast.SelectKind:
		selected := a.field(e.AsSelect().Operand(), e.AsSelect().FieldName())
		if !e.AsSelect().IsTestOnly() {
			return selected
		}
	case ast.CallKind:
		return a.call(e.AsCall())
	case ast.ComprehensionKind:
		return a.comprehension(e.AsComprehension())
	case ast.ListKind:
		var elements *fields.Shape
		for _, element := range e.AsList().Elements() {
			elements = elements.Or(a.visit(element))
		}
		return fields.CollectionOf(elements)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			a.visit(entry.AsMapEntry().Key()).Or(a.visit(entry.AsMapEntry().Value())).Whole()
		}
	case ast.StructKind:
		for _, field := range e.AsStruct().Fields() {
			a.visit(field.AsStructField().Value()).Whole()
		}
	default:
	}
	return nil
}

func (a *analysis) ident(e ast.Expr) *fields.Shape {
	name := a.global(e)
	switch name {
	case "":
		shape, _ := a.local(e.AsIdent())
		return shape
	case "variables": // Reached in some way that names no variable.
		for _, variable := range a.program.variables.byName {
			a.define(variable).Whole()
		}
		return nil
	}
	return a.root(name)
}

func (a *analysis) root(name string) *fields.Shape {
	if a.Roots[name] == nil {
		a.Roots[name] = &fields.Set{}
	}
	return fields.ShapeOf(a.Roots[name])
}

func (a *analysis) comprehension(c ast.ComprehensionExpr) *fields.Shape {
	element, accumulated := a.element(c), a.visit(c.AccuInit())
	outer := len(a.scope)
	// One variable may be a map's key, and treating that as an element only ever marks too much.
	a.scope = append(a.scope, local{c.AccuVar(), accumulated}, local{c.IterVar(), element})
	if c.HasIterVar2() {
		a.scope = append(a.scope, local{name: c.IterVar()}, local{c.IterVar2(), element})
	}
	a.visit(c.LoopCondition())
	// Macros only ever append to their accumulator, so one round finds all that it can hold.
	accumulated = accumulated.Or(a.visit(c.LoopStep()))
	a.scope = append(a.scope[:outer], local{c.AccuVar(), accumulated})
	result := a.visit(c.Result())
	a.scope = a.scope[:outer]
	return result
}

// element is what a comprehension goes over. Going over [object, oldObject] and testing each for
// null is how a policy takes whichever of them a request has, so that needs no old object.
func (a *analysis) element(c ast.ComprehensionExpr) *fields.Shape {
	if list := c.IterRange().AsList().Elements(); len(list) == 2 && !a.at.Unknown && testsForNull(c.LoopStep(), c.IterVar()) {
		for i, either := range list {
			if a.global(either) == "object" && a.global(list[1-i]) == "oldObject" {
				return a.visit(either)
			}
		}
	}
	return a.visit(c.IterRange()).Each()
}

func testsForNull(e ast.Expr, name string) (found bool) {
	ast.PreOrderVisit(e, ast.NewExprVisitor(func(part ast.Expr) {
		args := part.AsCall().Args()
		found = found || slices.ContainsFunc(args, func(arg ast.Expr) bool { return arg.AsIdent() == name }) &&
			slices.ContainsFunc(args, func(arg ast.Expr) bool { return arg.AsLiteral() == types.NullValue })
	}))
	return found
}

func operands(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func (a *analysis) call(call ast.CallExpr) *fields.Shape {
	args := operands(call)
	switch call.FunctionName() {
	case operators.Conditional:
		if branch := a.branch(args); branch != nil {
			return a.visit(branch)
		}
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if key, ok := a.fold(args[1]).value.(types.String); ok {
			return a.field(args[0], string(key))
		}
	}
	shapes := make([]*fields.Shape, len(args))
	for i, arg := range args {
		shapes[i] = a.visit(arg)
	}
	switch call.FunctionName() {
	case operators.Conditional:
		return shapes[1].Or(shapes[2])
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return shapes[0].Each()
	case operators.Add:
		return fields.CollectionOf(shapes[0].Each().Or(shapes[1].Each()))
	case "or", "orValue", OrValue:
		return shapes[0].Or(shapes[len(shapes)-1])
	case "dyn", "optional.of", "value":
		return shapes[0]
	case "size":
		shapes[0].Each()
		return nil
	case "hasValue", "type":
		return nil
	case operators.Equals, operators.NotEquals:
		if a.fold(args[0]).value != nil || a.fold(args[1]).value != nil {
			return nil // Beside a scalar, only the type of a map or list matters.
		}
	case operators.In:
		if key, ok := a.fold(args[0]).value.(types.String); ok {
			shapes[1].Field(string(key))
			shapes[1].Each()
			return nil
		}
	}
	return a.function(a.describe(call, true), shapes)
}

// function marks what any other function reads of its operands, and gives the shape of its result.
func (a *analysis) function(call Call, operands []*fields.Shape) *fields.Shape {
	a.Calls = append(a.Calls, call)
	declared, isDeclared := a.program.dialect.functions[strings.TrimPrefix(call.Receiver+"."+call.Function, ".")]
	firstArgument := len(operands) - len(call.Args)
	for i, shape := range operands {
		if i == firstArgument && declared.Reads != nil {
			shape.Read(declared.Reads(a.at.Kind))
		} else {
			shape.Whole()
		}
	}
	switch {
	case declared.Gives != nil:
		return declared.Gives(a.root(lookedUpRoot))
	case !isDeclared && (call.Receiver != "" || a.program.dialect.looksUp(call.Function)):
		a.root(lookedUpRoot).Whole()
	}
	return nil
}

// looksUp reports whether a function of that name gives looked-up objects, on whatever receiver.
func (d *Dialect) looksUp(function string) bool {
	for name, declared := range d.functions {
		if declared.Gives != nil && strings.HasSuffix(name, "."+function) {
			return true
		}
	}
	return false
}
