package celeval

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// Bindings are the values of one evaluation. Those of the request come from the input.
type Bindings struct {
	Input *policy.Input
	// Object is the content of the input as the language sees it.
	Object map[string]any
	// Version is the version that Object is in, where it was converted.
	Version string
	Params  map[string]any
	// AuditOperation is request.operation for an object at rest.
	AuditOperation string
	// NoNamespace makes namespaceObject null, as it is in the API server's match conditions.
	NoNamespace bool
	// Extra resolves the language's own names; it returns nil for any other.
	Extra func(name string) ref.Val
}

// Run evaluates a policy's expressions for one set of bindings.
type Run struct {
	Bindings
	program *Program
	values  []rememberedValue

	frame  *interpreter.ExecutionFrame // nil while costs are tracked
	cost   uint64
	budget policy.Budget
	// heldObjects are the looked-up maps that the budget has counted, by their address.
	heldObjects map[uintptr]map[string]any
	// overran is set once a limit is hit.
	overran bool
}

type rememberedValue struct {
	expression *Expression
	value      ref.Val
}

var errBudget = errors.New("the policy ran out of its CEL cost budget, so none of its rules has a verdict")

// Evaluate calls judge with a quick run, and again with a tracked one if that proves too large.
func (p *Program) Evaluate(bindings Bindings, judge func(*Run) policy.Verdict) policy.Verdict {
	if verdict, finished := p.quickly(bindings, judge); finished {
		return verdict
	}
	return p.tracked(bindings, judge)
}

func (p *Program) newRun(bindings Bindings) *Run {
	return &Run{Bindings: bindings, program: p, budget: policy.Budget{World: bindings.Input.World}}
}

func (p *Program) tracked(bindings Bindings, judge func(*Run) policy.Verdict) policy.Verdict {
	started := time.Now()
	run := p.newRun(bindings)
	defer run.budget.Release()
	verdict := judge(run)
	if run.cost > celconfig.RuntimeCELCostBudget {
		verdict = policy.Failed(errBudget)
	}
	if run.overran {
		verdict.Overrun = time.Since(started)
	}
	return verdict
}

func (p *Program) quickly(bindings Bindings, judge func(*Run) policy.Verdict) (verdict policy.Verdict, finished bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (tooLarge{}) {
			panic(cause)
		}
	}()
	run := p.newRun(bindings)
	defer run.budget.Release()
	run.frame, _ = interpreter.NewExecutionFrame(run) // A Run is an activation.
	// cel-go looks at the context every so many steps, so one that is done makes a step counter.
	_ = run.frame.SetContext(p.dialect.done, quickSteps) // The frame is new.
	verdict = judge(run)
	run.frame.Close()
	return verdict, true
}

func doneContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Allow is called before the language allocates so many bytes for this evaluation.
func (r *Run) Allow(bytes int) error {
	err := r.budget.Allow(bytes)
	r.overran = r.overran || err != nil
	return err
}

// EvalForEncoding evaluates an expression whose value will be written out, as a patch is.
func (r *Run) EvalForEncoding(e *Expression) (ref.Val, error) {
	value, err := r.Eval(e)
	if err != nil {
		return nil, err
	}
	if err := r.Allow(sizes.Times(wholeSize(value), 2*sizes.Encoding)); err != nil {
		return nil, fmt.Errorf("%s could not be evaluated: %w", Quote(e.Source), err)
	}
	return value, nil
}

// Eval evaluates an expression.
func (r *Run) Eval(e *Expression) (ref.Val, error) {
	value := r.eval(e)
	if failure, failed := value.(*types.Err); failed {
		return nil, fmt.Errorf("%s could not be evaluated: %w", Quote(e.Source), failure)
	}
	return value, nil
}

// Holds evaluates an expression that must give a boolean.
func (r *Run) Holds(e *Expression) (bool, error) {
	value, err := r.Eval(e)
	truth, isBool := value.(types.Bool)
	if err == nil && !isBool {
		err = fmt.Errorf("%s must give bool, and gave %s", Quote(e.Source), value.Type().TypeName())
	}
	return bool(truth), err
}

// Strings evaluates an expression that must give a list of strings.
func (r *Run) Strings(e *Expression) ([]string, error) {
	value, err := r.Eval(e)
	if err != nil {
		return nil, err
	}
	list, isList := value.(traits.Lister)
	if !isList {
		return nil, fmt.Errorf("%s must give a list of strings, and gave %s", Quote(e.Source), value.Type().TypeName())
	}
	var texts []string
	for items := list.Iterator(); items.HasNext() == types.True; {
		item := items.Next()
		text, isText := item.(types.String)
		if !isText {
			return nil, fmt.Errorf("%s must give a list of strings, and one is %s", Quote(e.Source), item.Type().TypeName())
		}
		if err := r.budget.Hold(sizes.Element + len(text)); err != nil {
			return nil, err
		}
		texts = append(texts, strings.Clone(string(text))) // It may be a part of a far larger text.
	}
	return texts, nil
}

// eval cuts an error's text at once, as it may quote a large value and be kept in a variable.
func (r *Run) eval(e *Expression) ref.Val {
	value := r.execute(e)
	if failure, failed := value.(*types.Err); failed && len(failure.Error()) > policy.MaxErrorBytes {
		return types.NewErrFromString(policy.Detach(failure.Error(), policy.MaxErrorBytes))
	}
	return value
}

func (r *Run) execute(e *Expression) ref.Val {
	if r.frame != nil {
		value := e.quick.Exec(r.frame)
		if r.frame.CheckInterrupt() {
			panic(tooLarge{})
		}
		return value
	}
	program, err := e.tracked()
	if r.cost > celconfig.RuntimeCELCostBudget {
		err = errBudget
		r.overran = true
	}
	if err != nil {
		return types.WrapErr(err)
	}
	value, details, err := program.Eval(r)
	if cost := details.ActualCost(); cost != nil {
		r.cost += *cost
	}
	if err != nil {
		_, overran := errors.AsType[interpreter.EvalCancelledError](err)
		r.overran = r.overran || overran
		return types.WrapErr(err)
	}
	return value
}

// remembered evaluates a variable or a shorthand at most once a run.
func (r *Run) remembered(e *Expression) ref.Val {
	for _, known := range r.values {
		if known.expression == e {
			return known.value
		}
	}
	value := r.eval(e)
	switch value := value.(type) { // A variable may hold on to a part of a looked-up object.
	case *orderedMap:
		r.holdObject(value)
	case types.String:
		r.hold(len(value))
	}
	r.values = append(r.values, rememberedValue{e, value})
	return value
}

// Rebind changes the bindings, and forgets the variables that were worked out from the old ones.
func (r *Run) Rebind(change func(*Bindings)) {
	change(&r.Bindings)
	r.values = r.values[:0]
}

// ResolveName gives CEL the value of a name.
func (r *Run) ResolveName(name string) (any, bool) {
	switch name {
	case "variables":
		return variablesValue{Opaque[*Run]{Name: variablesType, Held: r}}, true
	case runName:
		return r, true
	case "object":
		return r.object(), true
	case "params":
		return orNull(r.Params), true
	case "oldObject":
		return orNull(r.Input.OldObject()), true
	case "request":
		return r.request(), true
	case "namespaceObject":
		return r.namespace(), true
	}
	if shorthand := r.program.dialect.shorthands[name]; shorthand != nil {
		return r.remembered(shorthand), true
	}
	if r.Extra == nil {
		return nil, false
	}
	value := r.Extra(name)
	return value, value != nil
}

// Parent completes interpreter.Activation.
func (r *Run) Parent() interpreter.Activation { return nil }

func (r *Run) object() any {
	if request := r.Input.Object.Request(); request != nil && request.Object.Raw == nil {
		return types.NullValue
	}
	return r.Object
}

// lastRequest is the request that was last made up for an input. Most policies want the same one.
type lastRequest struct {
	operation, version string
	object, content    map[string]any
}

func (r *Run) request() map[string]any {
	last := policy.Form(r.Input, func(*policy.Input) *lastRequest { return &lastRequest{} })
	sameObject := reflect.ValueOf(last.object).Pointer() == reflect.ValueOf(r.Object).Pointer()
	if last.content == nil || !sameObject || last.operation != r.AuditOperation || last.version != r.Version {
		*last = lastRequest{r.AuditOperation, r.Version, r.Object, r.Input.Request(r.AuditOperation, r.Version)}
		last.content["object"] = r.object()
		last.content["oldObject"] = orNull(r.Input.OldObject())
	}
	return last.content
}

func (r *Run) namespace() any {
	if r.NoNamespace {
		return types.NullValue
	}
	content, err := r.Input.NamespaceContent()
	if err != nil {
		return types.WrapErr(err)
	}
	return orNull(content)
}

func orNull(content map[string]any) any {
	if content == nil {
		return types.NullValue
	}
	return content
}
