package celeval

import (
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// Kubernetes charges next to nothing for joining lists or for a list that holds another twice, so a
// few variables can build what takes hours to compare. These bound what a run may build, counting
// each element as so many bytes.
const (
	mostBuilt    = 64 << 20
	elementBytes = quickBytes / quickElements
)

// watchGrowth wraps the steps whose results can outgrow their inputs.
func watchGrowth(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch step := step.(type) {
	case interpreter.InterpretableCall:
		switch step.Function() {
		case "_+_", "replace", "join", "format", "split", "findAll", "flatten", "lists.range", "base64.encode", "strings.quote",
			"regex.replace", "json.marshal", "json.unmarshal", "yaml.parse", "gzip.decompress":
			return growingCall{step}, nil
		}
	case interpreter.InterpretableConstructor:
		if slices.ContainsFunc(step.InitVals(), varies) { // cel-go folds only constants that are not wrapped.
			return growingLiteral{step}, nil
		}
	}
	return step, nil
}

func varies(step interpreter.InterpretableV2) bool {
	_, constant := step.(interpreter.InterpretableConst)
	return !constant
}

type growingCall struct{ interpreter.InterpretableCall }

func (c growingCall) Eval(vars interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(vars))
}

func (c growingCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := c.InterpretableCall.Exec(frame)
	if _, accumulates := result.(traits.MutableLister); !accumulates { // A macro's list grows a step at a time.
		grew(frame, sizeOf(result, false))
	}
	return result
}

type growingLiteral struct {
	interpreter.InterpretableConstructor
}

func (l growingLiteral) Eval(vars interpreter.Activation) ref.Val {
	return l.Exec(interpreter.AsFrame(vars))
}

func (l growingLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := l.InterpretableConstructor.Exec(frame)
	grew(frame, sizeOf(result, true))
	return result
}

// sizeOf measures a value, and if deep, what it holds. A map of a decoded object counts as nothing.
func sizeOf(value ref.Val, deep bool) (size int) {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case types.Bytes:
		return len(value)
	case *types.Optional:
		if value.HasValue() {
			return sizeOf(value.GetValue(), deep)
		}
	case *orderedMap:
	case traits.Iterable:
		count, _ := value.(traits.Sizer).Size().(types.Int)
		size = int(min(count, mostBuilt)) * elementBytes
		for items := value.Iterator(); deep && size <= mostBuilt && items.HasNext() == types.True; {
			item := items.Next()
			if entries, isMap := value.(traits.Mapper); isMap {
				item = entries.Get(item)
			}
			size += sizeOf(item, true)
		}
	}
	return size
}

// grew abandons a quick run over a large value, and charges a tracked one for it.
func grew(frame *interpreter.ExecutionFrame, size int) {
	if size <= quickBytes {
		return
	}
	found, _ := frame.ResolveName(runName)
	run := found.(*Run)
	if run.frame != nil {
		panic(tooLarge{})
	}
	if run.built += size; run.built > mostBuilt {
		panic(interpreter.EvalCancelledError{Message: "the policy builds more than 64 MiB of values", Cause: interpreter.CostLimitExceeded})
	}
}

// runName is how a step reaches its run. No expression can spell it.
const runName = "#run"
