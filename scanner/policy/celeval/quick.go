package celeval

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// An evaluation runs without cost tracking while it stays within these sizes, which keep it far
// below Kubernetes' limits. Past any of them it starts again with the server's own accounting.
const (
	quickSteps    = 2000 // of all comprehensions together
	quickElements = 256
	quickBytes    = 4096
)

// tooLarge is the panic that abandons a quick evaluation.
type tooLarge struct{}

func guard(size, limit int) {
	if size > limit {
		panic(tooLarge{})
	}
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
