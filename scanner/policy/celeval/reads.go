package celeval

import (
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// OrValue is the name of an orValue that a dialect redefines as a plain function.
const OrValue = "assay.orValue"

// AtRest is what is known of a stored object before it is looked at. It has no old object.
type AtRest struct {
	// Kind is empty where it could be any.
	Kind      string
	Operation string
	// Unknown assumes nothing: the object may come with any request.
	Unknown bool
}

// Usage is what some expressions use when they judge a stored object.
type Usage struct {
	// Roots gives what is read under each name, such as object, request or params.
	Roots map[string]*fields.Set
	// Calls are those made on a name that the language adds, such as lookup.get.
	Calls []Call
}

// Call is a member function called on a plain name, or a global function with an empty receiver.
type Call struct {
	Receiver, Function string
	Args               []Arg
}

// Arg is what is known of an argument before evaluation.
type Arg struct {
	Text     string
	Constant bool
	// OwnNamespace and OwnName are set for those of the object being judged.
	OwnNamespace bool
	OwnName      bool
	// Call is set for the result of another call.
	Call *Call
}

// Uses analyses expressions, following their variables. Nil expressions are passed over. Where it
// cannot tell how a value is used, it counts all of that value as read.
func (p *Program) Uses(at AtRest, expressions ...*Expression) Usage {
	a := p.newAnalysis(at)
	for _, e := range expressions {
		if e != nil {
			a.visit(e.root()).Whole()
		}
	}
	return a.Usage
}

// ObjectReads is all that the usage depends on in the object, through the request as well.
func (u Usage) ObjectReads() *fields.Set {
	reads, request := new(fields.Set).Add(u.Roots["object"]), u.Roots["request"]
	if request.Reaches("name") {
		reads.Field("metadata", "name")
	}
	if request.Reaches("namespace") || u.Roots["namespaceObject"] != nil {
		reads.Field("metadata", "namespace")
	}
	if request.Reaches("object") {
		reads.Whole()
	}
	return reads
}

// lookedUpRoot has, among the roots, what is read of the objects that functions look up.
const lookedUpRoot = "(looked up)"

// LookupReads is all that the usage depends on in other objects.
func (u Usage) LookupReads() *fields.Set {
	return new(fields.Set).Add(u.Roots["params"], u.Roots["namespaceObject"], u.Roots[lookedUpRoot])
}

// HasLookups reports whether anything but the request and parameters is read.
func (u Usage) HasLookups() bool {
	return u.Roots["namespaceObject"] != nil || slices.ContainsFunc(u.Calls, func(call Call) bool { return call.Receiver != "" })
}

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

func (a *analysis) describe(call ast.CallExpr, outermost bool) Call {
	described := Call{Function: call.FunctionName()}
	if call.IsMemberFunction() {
		described.Receiver = a.global(call.Target())
		if described.Receiver == "" {
			return described
		}
	}
	for _, arg := range call.Args() {
		described.Args = append(described.Args, a.describeArg(arg, outermost))
	}
	return described
}

func (a *analysis) describeArg(e ast.Expr, outermost bool) Arg {
	if text, ok := a.fold(e).value.(types.String); ok {
		return Arg{Text: string(text), Constant: true}
	}
	if definition := a.definition(e); definition != nil {
		scope := a.scope
		a.scope = nil
		defer func() { a.scope = scope }()
		return a.describeArg(definition.root(), outermost)
	}
	if outermost && e.Kind() == ast.CallKind && e.AsCall().IsMemberFunction() && a.global(e.AsCall().Target()) != "" {
		return Arg{Call: new(a.describe(e.AsCall(), false))}
	}
	path := a.path(e)
	return Arg{OwnNamespace: path == "object.metadata.namespace" || path == "request.namespace", OwnName: path == "object.metadata.name"}
}

// path spells out a chain of plain selections from a global name, and is empty for anything else.
func (a *analysis) path(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return a.global(e)
	}
	if parent := a.path(e.AsSelect().Operand()); parent != "" && !e.AsSelect().IsTestOnly() {
		return parent + "." + e.AsSelect().FieldName()
	}
	return ""
}

// Lookup is what a plan must list for a type that is read in the namespace which the argument gives.
func (a Arg) Lookup(t *snapshot.Type, version string) policy.Lookup {
	if t.IsNamespace() {
		return policy.Lookup{Type: t, Version: version}
	}
	return policy.Lookup{Type: t, Version: version, Namespace: a.Text, Local: a.OwnNamespace}
}
