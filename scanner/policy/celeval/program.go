package celeval

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiserver/pkg/cel/library"
)

const variablesType = "kubernetes.variables"

// Program compiles the expressions of one policy, which share its variables.
type Program struct {
	dialect   *Dialect
	env       *cel.Env
	variables *variableTypes
}

// Expression is compiled CEL.
type Expression struct {
	Source string

	ast     *cel.Ast
	quick   interpreter.InterpretableV2
	tracked func() (cel.Program, error)
}

// NewProgram starts a policy.
func (d *Dialect) NewProgram() *Program {
	return &Program{dialect: d, env: d.env, variables: &variableTypes{Provider: d.env.CELTypeProvider(), byName: map[string]*Expression{}}}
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

// Compile checks an expression, and that it gives the wanted type unless that is nil.
func (p *Program) Compile(source string, want *cel.Type) (*Expression, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	env := p.env
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s does not compile: %s (at %d:%d of the expression)", Quote(source), first.Message, first.Location.Line(), first.Location.Column()+1)
	}
	if got := ast.OutputType(); want != nil && !got.IsExactType(want) && (p.dialect.exactTypes || !got.IsAssignableType(want)) {
		return nil, fmt.Errorf("%s must give %s, and gives %s", Quote(source), want, got)
	}
	guarded := &adapter{rest: types.DefaultTypeAdapter, guarded: true}
	attributes := interpreter.NewAttributeFactory(env.Container, guarded, env.CELTypeProvider())
	quick, err := interpreter.NewInterpreter(p.dialect.dispatcher, env.Container, env.CELTypeProvider(), guarded, attributes).
		NewInterpretable(ast.NativeRep(), interpreter.CustomDecoratorV2(shortCircuitOptionals), interpreter.CustomDecoratorV2(watchGrowth),
			interpreter.InterruptableEval(),
			interpreter.Optimize(), interpreter.CompileRegexConstants(interpreter.MatchesRegexOptimization, library.FindRegexOptimization, library.FindAllRegexOptimization),
			interpreter.CustomDecoratorV2(guardFactors(ast.NativeRep().Expr())))
	if err != nil {
		return nil, fmt.Errorf("%s does not compile: %w", Quote(source), err)
	}
	tracked := sync.OnceValues(func() (cel.Program, error) { return env.Program(ast, cel.CustomDecoratorV2(watchGrowth)) })
	return &Expression{Source: source, ast: ast, quick: quick, tracked: tracked}, nil
}

// MayGive reports whether the expression has a type, or one that is known only when it runs.
func (e *Expression) MayGive(want *cel.Type) bool { return e.ast.OutputType().IsAssignableType(want) }

// Quote gives an expression on one line, cut to a length that fits a message.
func Quote(source string) string {
	const most = 160
	line := strings.Join(strings.Fields(source), " ")
	if len(line) > most {
		line = strings.ToValidUTF8(line[:most], "") + "…"
	}
	return "`" + line + "`"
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
	return &types.FieldType{Type: declaredType(expression.ast.OutputType())}, true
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
func declaredType(t *cel.Type) *cel.Type {
	switch t.Kind() {
	case types.ListKind:
		return cel.ListType(declaredType(t.Parameters()[0]))
	case types.MapKind:
		return cel.MapType(declaredType(t.Parameters()[0]), declaredType(t.Parameters()[1]))
	case types.BoolKind, types.BytesKind, types.DoubleKind, types.DurationKind, types.IntKind, types.NullTypeKind,
		types.StringKind, types.TimestampKind, types.UintKind:
		return t
	default:
		return cel.DynType
	}
}
