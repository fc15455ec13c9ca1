package celeval

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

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
