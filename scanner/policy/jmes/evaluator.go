package jmes

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kyverno/go-jmespath"
)

// Timeout is how long a policy may take for one object.
const Timeout = 5 * time.Second

// ErrTime ends an evaluation that has passed its deadline, or that is about to.
var ErrTime = errors.New("the policy needs more than 5 s for one object")

// Work is counted in bytes that are compared or copied.
const (
	stepWork = 2 << 10
	// clockWork is done between two looks at the clock.
	clockWork = 64 << 10
	// mostWork is refused for one operation, as nothing can stop it once it runs.
	mostWork = 1 << 29
)

// Limits bound one evaluation.
type Limits struct {
	// Allow is asked before the evaluation holds so many bytes in all.
	Allow    func(bytes int) error
	Deadline time.Time
}

// Evaluator runs queries, and meters what its caller does with their results. It is for one
// goroutine, and its zero value is ready for use.
type Evaluator struct {
	// Now is the clock of functions that ask for one.
	Now func() time.Time

	limits     Limits
	held, work int
	// caller is made when a query first needs it.
	caller *jmespath.FunctionCaller
}

// stopped unwinds an evaluation. An error would not do, since the library passes over some.
type stopped struct{ cause error }

// Within calls evaluate, and returns the limit that stopped it, if any. The other methods may be
// called only from there.
func (e *Evaluator) Within(limits Limits, evaluate func()) (err error) {
	e.limits = limits
	e.held = 0
	defer func() {
		cause := recover()
		if stop, isStop := cause.(stopped); isStop {
			err = stop.cause
		} else if cause != nil {
			panic(cause)
		}
	}()
	evaluate()
	return nil
}

// Stop ends the evaluation.
func (e *Evaluator) Stop(cause error) { panic(stopped{cause}) }

// Allow is called before an operation allocates so many bytes.
func (e *Evaluator) Allow(bytes int) {
	if err := e.limits.Allow(e.held + bytes); err != nil {
		e.Stop(err)
	}
	e.Work(bytes)
}

// Hold counts bytes until the query ends, or outside a query until the evaluation does.
func (e *Evaluator) Hold(bytes int) {
	e.Allow(bytes)
	e.held += bytes
}

// Work is called before a step that may compare so many bytes.
func (e *Evaluator) Work(bytes int) {
	e.work += stepWork + bytes
	if e.work < clockWork {
		return
	}
	e.work = 0
	if bytes > mostWork || time.Now().After(e.limits.Deadline) {
		e.Stop(ErrTime)
	}
}

// Search runs a query on a value whose numbers are Floats. It changes nothing in the value. A path
// that ends at a missing key gives an error, for which IsMissing holds.
func (e *Evaluator) Search(q *Query, value any) (any, error) {
	e.Work(len(q.Source))
	if !q.hasGuards {
		return jmespath.NewInterpreter().Execute(q.guarded, value)
	}
	if e.caller == nil {
		e.caller = jmespath.NewFunctionCaller()
		e.caller.Register(jmespath.FunctionEntry{Name: guardName, Handler: func(args []any) (any, error) {
			e.Work(0)
			return args[0].(step)(e, args[1:])
		}})
	}
	held := e.held
	found, err := jmespath.NewInterpreter().Execute(q.guarded, value, jmespath.WithFunctionCaller(e.caller))
	e.held = held
	return found, err
}

// IsMissing reports whether a search failed for a missing key.
func IsMissing(err error) bool {
	_, missing := errors.AsType[jmespath.NotFoundError](err)
	return missing
}

// Floats gives a decoded value with the only kind of number that JMESPath compares. It copies just
// the maps and lists that hold another kind.
func Floats(value any) any {
	converted, _ := floats(value)
	return converted
}

func floats(value any) (converted any, changed bool) {
	switch given := value.(type) {
	case int64:
		return float64(given), true
	case map[string]any:
		var copied map[string]any
		for key, element := range given {
			if element, changed := floats(element); changed {
				if copied == nil {
					copied = maps.Clone(given)
				}
				copied[key] = element
			}
		}
		if copied != nil {
			return copied, true
		}
	case []any:
		var copied []any
		for i, element := range given {
			if element, changed := floats(element); changed {
				if copied == nil {
					copied = slices.Clone(given)
				}
				copied[i] = element
			}
		}
		if copied != nil {
			return copied, true
		}
	}
	return value, false
}
