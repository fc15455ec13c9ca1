package celeval

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/kubeassay/assay/internal/text"
)

const variablesType = "kubernetes.variables"

// Program compiles the expressions of one policy, which share its variables.
type Program struct {
	dialect     *Dialect
	env         *cel.Env
	variables   *variableTypes
	expressions []*Expression
	// bytes is about what the compiled expressions hold.
	bytes int
}

// Expression is compiled CEL.
type Expression struct {
	Source string

	ast       *cel.Ast
	quick     interpreter.InterpretableV2
	tracked   func() (cel.Program, error)
	loopDepth int
}

// NewProgram starts a policy.
func (d *Dialect) NewProgram() *Program {
	return &Program{dialect: d, env: d.env, variables: &variableTypes{Provider: d.env.CELTypeProvider(), byName: map[string]*Expression{}}}
}

// NewProgramAfter starts a part of a policy that has variables of its own, and that shares the bound on
// its size with the part before it. That is nil for the first.
func (d *Dialect) NewProgramAfter(earlier *Program) *Program {
	p := d.NewProgram()
	if earlier != nil {
		p.bytes = earlier.bytes
	}
	return p
}

// Define adds a variable, which later expressions can read as variables.NAME.
func (p *Program) Define(name, source string) error {
	if _, found := p.variables.byName[name]; found {
		return fmt.Errorf("the variable %q is defined twice", name)
	}
	expression, err := p.Compile(source, nil)
	if err != nil {
		return err
	}
	if p.env == p.dialect.env {
		p.env, err = p.env.Extend(cel.CustomTypeProvider(p.variables))
	}
	p.variables.byName[name] = expression
	return err
}

// MayGive reports whether the expression has a type, or one that is known only when it runs.
func (e *Expression) MayGive(want *cel.Type) bool { return e.ast.OutputType().IsAssignableType(want) }

// Quote gives an expression on one line, cut to a length that fits a message.
func Quote(source string) string {
	const most = 160
	start := text.Clip(source, 64*most) // Indentation may take most of it.
	return "`" + text.Clip(strings.Join(strings.Fields(start), " "), most) + "`"
}

// variableTypes presents a policy's variables as the fields of an object.
type variableTypes struct {
	types.Provider
	byName map[string]*Expression
}

func (v *variableTypes) FindStructType(name string) (*types.Type, bool) {
	if name == variablesType {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return v.Provider.FindStructType(name)
}

func (v *variableTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if name != variablesType {
		return v.Provider.FindStructFieldType(name, field)
	}
	expression, found := v.byName[field]
	if !found {
		return nil, false
	}
	return &types.FieldType{Type: declaredType(expression.ast.OutputType(), 0)}, true
}

// variablesValue is `variables`.
type variablesValue struct{ Opaque[*Run] }

// IsSet evaluates the variable, as the API server does, and fails where that fails.
func (v variablesValue) IsSet(name ref.Val) ref.Val {
	if v.expression(name) == nil {
		return types.False
	}
	if value := v.Get(name); types.IsError(value) {
		return value
	}
	return types.True
}

func (v variablesValue) Get(name ref.Val) ref.Val {
	expression := v.expression(name)
	if expression == nil {
		return types.NewErr("no such variable: %v", name)
	}
	value := v.Held.remembered(expression)
	if failure, failed := value.(*types.Err); failed {
		return types.WrapErr(fmt.Errorf("variable %q: %w", name, failure))
	}
	return value
}

func (v variablesValue) expression(name ref.Val) *Expression {
	text, _ := name.(types.String)
	return v.Held.program.variables.byName[string(text)]
}

// declaredType keeps of a variable's type what the API server keeps: all but plain types are dyn.
// So is what lies very deep, or each variable could double the type of the one before.
func declaredType(t *cel.Type, depth int) *cel.Type {
	const deepest = 5
	if depth > deepest {
		return cel.DynType
	}
	switch t.Kind() {
	case types.ListKind:
		return cel.ListType(declaredType(t.Parameters()[0], depth+1))
	case types.MapKind:
		return cel.MapType(declaredType(t.Parameters()[0], deepest), declaredType(t.Parameters()[1], depth+1))
	case types.BoolKind, types.BytesKind, types.DoubleKind, types.DurationKind, types.IntKind, types.NullTypeKind,
		types.StringKind, types.TimestampKind, types.UintKind:
		return t
	default:
		return cel.DynType
	}
}
