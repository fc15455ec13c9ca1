package celeval

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// Kubernetes charges for a call after it has run, and next to nothing for a list that holds another
// twice. So each step that can grow a value first asks the run's budget, and then pays for its result.

// runName is how a step reaches its run. No expression can spell it.
const runName = "#run"

// growth wraps the steps of one program.
type growth struct {
	dialect *Dialect
	// free is the size up to which a step does not look for its run. A quick run has so few steps that
	// small values cannot add up.
	free int
	// compiled is told of what the program itself will hold, and may refuse it.
	compiled func(bytes int) error
}

func (g growth) wrap(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	switch step := step.(type) {
	case interpreter.InterpretableCall:
		return g.wrapCall(step)
	case interpreter.InterpretableConstructor:
		if slices.ContainsFunc(step.InitVals(), varies) { // cel-go folds only constants that are not wrapped.
			return &boundedLiteral{step, g.free}, nil
		}
	}
	return step, nil
}

func (g growth) wrapCall(call interpreter.InterpretableCall) (interpreter.InterpretableV2, error) {
	name, args := call.Function(), call.Args()
	b := g.dialect.bounds[name]
	if b == nil || overloads.IsTypeConversionFunction(name) && !varies(args[0]) {
		return call, nil
	}
	if (name == "matches" || name == "find" || name == "findAll") && !varies(args[1]) {
		// cel-go compiles a constant pattern once, and puts a call of its own in this one's place.
		pattern, _ := args[1].(interpreter.InterpretableConst).Value().(types.String)
		if err := g.compiled(sizes.Regexp(string(pattern))); err != nil || name != "findAll" {
			return call, err
		}
		return g.findAll(call, string(pattern))
	}
	overload, found := g.dialect.dispatcher.FindOverload(call.OverloadID())
	if !found {
		overload, found = g.dialect.dispatcher.FindOverload(name)
	}
	if !found {
		return nil, fmt.Errorf("no such overload: %s", name)
	}
	return &boundedCall{InterpretableCall: call, args: args, bound: b, overload: overload, free: g.free}, nil
}

func varies(step interpreter.InterpretableV2) bool {
	_, constant := step.(interpreter.InterpretableConst)
	return !constant
}

// boundedCall takes the place of cel-go's call, which has no hook between its arguments and its function.
type boundedCall struct {
	interpreter.InterpretableCall
	args     []interpreter.InterpretableV2
	bound    *bound
	overload *functions.Overload
	free     int
}

func (c *boundedCall) Args() []interpreter.InterpretableV2 { return c.args }

func (c *boundedCall) Eval(vars interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(vars))
}

func (c *boundedCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.Exec(frame)
		if types.IsUnknownOrError(args[i]) {
			return args[i]
		}
	}
	if needs := c.bound.needs(args); needs > quickBytes {
		run := runOf(frame)
		run.stopOn(run.budget.Allow(needs))
	}
	if c.bound.looksUp {
		runOf(frame).keepArguments(args)
	}
	result := types.LabelErrNode(c.ID(), c.call(args))
	c.pay(frame, args, result)
	return result
}

func (c *boundedCall) call(args []ref.Val) ref.Val {
	switch o := c.overload; {
	case o.OperandTrait != 0 && !args[0].Type().HasTrait(o.OperandTrait):
	case len(args) == 1 && o.Unary != nil:
		return o.Unary(args[0])
	case len(args) == 2 && o.Binary != nil:
		return o.Binary(args[0], args[1])
	case o.Function != nil:
		return o.Function(args...)
	}
	if receiver, ok := args[0].(traits.Receiver); ok {
		return receiver.Receive(c.Function(), c.OverloadID(), args[1:])
	}
	return types.NewErr("no such overload: %s", c.Function())
}

func (c *boundedCall) pay(frame *interpreter.ExecutionFrame, args []ref.Val, result ref.Val) {
	var size int
	_, growsList := result.(traits.MutableLister)
	_, growsMap := result.(traits.MutableMapper)
	switch {
	case growsList: // A macro's list grows by a literal, which has paid.
		return
	case growsMap:
		added := args[len(args)-1]
		runOf(frame).hold(sizes.Times(1+length(added), sizes.Entry) + heldSize(frame, added))
		return
	case c.bound.looksUp: // The objects are decoded only when they are read.
		runOf(frame).hold(8 * length(result))
		return
	case c.bound.decodes:
		size = wholeSize(result)
	case c.bound.copies:
		size = heldSize(frame, result)
	default:
		size = ownSize(result)
	}
	if size > c.free {
		run := runOf(frame)
		if run.frame != nil {
			guardResult(result)
		}
		run.hold(size)
	}
}

// heldSize measures what a value holds beside objects, and pays for those that were looked up.
func heldSize(frame *interpreter.ExecutionFrame, value ref.Val) int {
	return deepSize(value, func(m *orderedMap) int {
		if m.lookedUp {
			runOf(frame).holdObject(m)
		}
		return 0
	})
}

type boundedLiteral struct {
	interpreter.InterpretableConstructor
	free int
}

func (l *boundedLiteral) Eval(vars interpreter.Activation) ref.Val {
	return l.Exec(interpreter.AsFrame(vars))
}

// Exec pays for all that the literal holds, even where that is shared: a few variables could
// otherwise build what takes hours to compare.
func (l *boundedLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	result := l.InterpretableConstructor.Exec(frame)
	if size := heldSize(frame, result); size > l.free {
		run := runOf(frame)
		if run.frame != nil {
			guard(size, quickLiteralBytes)
		}
		run.hold(size)
	}
	return result
}

func runOf(frame *interpreter.ExecutionFrame) *Run {
	found, _ := frame.ResolveName(runName)
	return found.(*Run)
}

func (r *Run) hold(bytes int) { r.stopOn(r.budget.Hold(bytes)) }

// stopOn ends the evaluation, since CEL's && and || would swallow a mere error.
func (r *Run) stopOn(err error) {
	switch {
	case err == nil:
	case r.frame != nil:
		panic(tooLarge{})
	default:
		panic(interpreter.EvalCancelledError{Message: err.Error(), Cause: interpreter.CostLimitExceeded})
	}
}

// holdObject pays for a looked-up map the first time that the run keeps it. The object that is being
// judged is in memory anyway.
func (r *Run) holdObject(m *orderedMap) {
	address := reflect.ValueOf(m.entries).Pointer()
	if !m.lookedUp || r.heldObjects[address] != nil {
		return
	}
	r.hold(sizes.Decoded(m.entries))
	if r.heldObjects == nil {
		r.heldObjects = map[uintptr]map[string]any{}
	}
	r.heldObjects[address] = m.entries
}

// keepArguments pays for a lookup's question, which the scan keeps, and parts its texts from any
// larger ones that they were cut from.
func (r *Run) keepArguments(args []ref.Val) {
	for i, arg := range args {
		if text, ok := arg.(types.String); ok {
			r.hold(sizes.Element + len(text))
			if r.frame == nil {
				args[i] = types.String(strings.Clone(string(text)))
			}
		}
	}
}
