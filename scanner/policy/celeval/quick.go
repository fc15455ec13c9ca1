package celeval

import (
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
)

// tooLarge is the panic that abandons a quick evaluation.
type tooLarge struct{}

func guard(size, limit int) {
	if size > limit {
		panic(tooLarge{})
	}
}

// decorate gives quick programs what cel-go's own program options would, and guards the functions
// whose results can outgrow their inputs.
func decorate(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	switch name := call.Function(); name {
	case "or", "orValue":
		if args := call.Args(); len(args) == 2 {
			return &optionalOr{id: call.ID(), optional: args[0], otherwise: args[1], unwrap: name == "orValue"}, nil
		}
	case "_+_", "replace", "join", "format", "split", "findAll", "flatten", "lists.range", "base64.encode", "strings.quote", "regex.replace", "json.marshal", "marshal":
		return growingCall{call}, nil
	}
	return step, nil
}

type growingCall struct{ interpreter.InterpretableCall }

func (c growingCall) Eval(vars interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(vars))
}

func (c growingCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := c.InterpretableCall.Exec(frame)
	switch value := result.(type) {
	case types.String:
		guard(len(value), quickBytes)
	case types.Bytes:
		guard(len(value), quickBytes)
	case traits.Lister:
		size, _ := value.Size().(types.Int)
		guard(int(size), quickElements)
	}
	return result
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
