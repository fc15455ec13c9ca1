package celeval

import (
	"regexp"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// findAll is Kubernetes' function for a constant pattern. The library's own would replace the bounded
// call, so the pattern is hidden from it and compiled here.
func (g growth) findAll(call interpreter.InterpretableCall, pattern string) (interpreter.InterpretableV2, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	find := func(args ...ref.Val) ref.Val {
		most := ref.Val(types.IntNegOne)
		if len(args) == 3 {
			most = args[2]
		}
		text, isText := args[0].(types.String)
		count, isCount := most.(types.Int)
		if !isText || !isCount {
			return types.NoSuchOverloadErr()
		}
		return types.NewStringList(types.DefaultTypeAdapter, compiled.FindAllString(string(text), int(count)))
	}
	needs := func(args []ref.Val) int { return sizes.CompiledMatches(compiled, textAt(args, 0)) }
	type notConstant struct{ interpreter.InterpretableV2 }
	args := append([]interpreter.InterpretableV2{call.Args()[0], notConstant{call.Args()[1]}}, call.Args()[2:]...)
	return &boundedCall{
		InterpretableCall: call, args: args, bound: &bound{needs: needs}, overload: &functions.Overload{Function: find}, free: g.free,
	}, nil
}
