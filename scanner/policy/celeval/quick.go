package celeval

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// An evaluation runs without cost tracking while it stays within these sizes, which keep it far
// below Kubernetes' limits. Past any of them it starts again with the server's own accounting.
const (
	quickSteps    = 2000 // of all comprehensions together
	quickElements = 256
	quickBytes    = 4096
	// quickLiteralBytes is for a list, map or object that an expression builds, with all that it holds.
	quickLiteralBytes = 16 << 10
	// quickFreeBytes is the size up to which a value is not counted against the run's budget.
	quickFreeBytes = 256
	// These are for the operands of a function whose cost is the product of their sizes.
	quickFactorElements = 20
	quickFactorBytes    = 200
)

// tooLarge is the panic that abandons a quick evaluation.
type tooLarge struct{}

func guard(size, limit int) {
	if size > limit {
		panic(tooLarge{})
	}
}

// guardResult holds what a function gives to the same sizes as what an object holds.
func guardResult(value ref.Val) {
	switch value.(type) {
	case traits.Lister, traits.Mapper:
		guard(length(value), quickElements)
	default:
		guard(ownSize(value), quickBytes)
	}
}

// guardFactors holds the operands of costly functions to the smaller sizes.
func guardFactors(root ast.Expr) interpreter.InterpretableDecoratorV2 {
	factors := map[int64]bool{}
	ast.PreOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		switch e.AsCall().FunctionName() {
		case "contains", "matches", "find", "findAll", "distinct", "sort", "sets.contains", "sets.equivalent", "sets.intersects":
			for _, operand := range operands(e.AsCall()) {
				factors[operand.ID()] = true
			}
		}
	}))
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if factors[step.ID()] && varies(step) {
			return factor{step}, nil
		}
		return step, nil
	}
}

type factor struct{ interpreter.InterpretableV2 }

func (f factor) Eval(vars interpreter.Activation) ref.Val { return f.Exec(interpreter.AsFrame(vars)) }

func (f factor) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := f.InterpretableV2.Exec(frame)
	switch value := value.(type) {
	case types.String:
		guard(len(value), quickFactorBytes)
	case traits.Lister:
		guard(int(value.Size().(types.Int)), quickFactorElements)
	}
	return value
}

// shortCircuitOptionals gives quick programs what cel-go's own program options would.
func shortCircuitOptionals(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := step.(interpreter.InterpretableCall); ok && len(call.Args()) == 2 && (call.Function() == "or" || call.Function() == "orValue") {
		return &optionalOr{id: call.ID(), optional: call.Args()[0], otherwise: call.Args()[1], unwrap: call.Function() == "orValue"}, nil
	}
	return step, nil
}

// optionalOr evaluates its second argument only where the first has no value.
type optionalOr struct {
	id                  int64
	optional, otherwise interpreter.InterpretableV2
	unwrap              bool
}

func (o *optionalOr) ID() int64 { return o.id }
func (o *optionalOr) Eval(vars interpreter.Activation) ref.Val {
	return o.Exec(interpreter.AsFrame(vars))
}

func (o *optionalOr) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := o.optional.Exec(frame)
	optional, ok := value.(*types.Optional)
	switch {
	case !ok:
		return types.MaybeNoSuchOverloadErr(value)
	case !optional.HasValue():
		return o.otherwise.Exec(frame)
	case o.unwrap:
		return optional.GetValue()
	}
	return optional
}
