package jmes

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kyverno/go-jmespath"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// Type is a set of the types that an argument may have.
type Type uint8

// The types. Expression is one written with &.
const (
	Text Type = 1 << iota
	Number
	List
	Object
	Expression
	boolOrNull

	Any = Text | Number | List | Object | boolOrNull
)

func typeOf(value any) Type {
	switch value.(type) {
	case string:
		return Text
	case float64:
		return Number
	case []any:
		return List
	case map[string]any:
		return Object
	case bool, nil:
		return boolOrNull
	}
	return Expression
}

// Functions are those that a language's queries may call, by name.
type Functions map[string]Function

// Function is a JMESPath function.
type Function struct {
	Takes []Type
	// Variadic lets the last argument repeat.
	Variadic bool
	// CheckFirst refuses, when the query is compiled, a first argument that is a literal and malformed.
	CheckFirst func(literal any) error
	// Call gets arguments of the right types, and must not change them. It may allocate a few times their
	// own size, and asks the Evaluator for more. Its errors must not quote them: they may be credentials.
	Call func(e *Evaluator, args []any) (any, error)
}

func (f Function) invoker(name string) step {
	return func(e *Evaluator, args []any) (any, error) {
		size := 0
		for i, arg := range args {
			if typeOf(arg)&f.Takes[min(i, len(f.Takes)-1)] == 0 {
				return nil, fmt.Errorf("argument %d of %s has the wrong type", i+1, name)
			}
			size += ownSize(arg)
		}
		e.Allow(sizes.Times(size, 4))
		result, err := f.Call(e, args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		e.Hold(sizes.Decoded(result))
		return result, nil
	}
}

// ownSize leaves out what a list or map holds.
func ownSize(value any) int {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		return sizes.Element * len(value)
	case map[string]any:
		return sizes.Entry * len(value)
	}
	return 0
}

// Standard gives the functions of the JMESPath specification.
func Standard() Functions {
	functions := Functions{}
	// add takes functions from the library. They may allocate so many times the whole of their arguments.
	add := func(names string, factor int, takes ...Type) {
		for name := range strings.FieldsSeq(names) {
			functions[name] = Function{Takes: takes, Variadic: name == "merge" || name == "not_null", Call: func(e *Evaluator, args []any) (any, error) {
				if factor > 0 {
					e.Allow(sizes.Times(sizes.Decoded(args), factor))
				}
				return e.callLibrary(name, args)
			}}
		}
	}
	const quoted = 3 // The library's error for an element of the wrong type quotes the list.
	add("abs ceil floor", 0, Number)
	add("starts_with ends_with", 0, Text, Text)
	add("length", 0, Text|List|Object)
	add("reverse", 0, Text|List)
	add("merge", 0, Object)
	add("type to_array to_number not_null", 0, Any)
	add("to_string", sizes.Encoding, Any)
	add("avg sum max min sort", quoted, List)
	add("map", 0, Expression, List)
	add("max_by min_by", 0, List, Expression)
	functions["join"] = Function{Takes: []Type{Text, List}, Call: func(e *Evaluator, args []any) (any, error) {
		e.Allow(sizes.Times(len(args[0].(string)), len(args[1].([]any))) + sizes.Times(sizes.Decoded(args[1]), quoted))
		return e.callLibrary("join", args)
	}}
	functions["sort_by"] = Function{Takes: []Type{List, Expression}, Call: func(e *Evaluator, args []any) (any, error) {
		list := args[0].([]any)
		e.Work(sizes.Decoded(list))
		return e.callLibrary("sort_by", []any{slices.Clone(list), args[1]}) // The library sorts in place.
	}}
	functions["contains"] = Function{Takes: []Type{Text | List, Any}, Call: contains}
	functions["keys"] = Function{Takes: []Type{Object}, Call: func(_ *Evaluator, args []any) (any, error) {
		return ListOf(slices.Sorted(maps.Keys(args[0].(map[string]any)))), nil
	}}
	functions["values"] = Function{Takes: []Type{Object}, Call: func(_ *Evaluator, args []any) (any, error) {
		return sortedValues(args[0].(map[string]any)), nil
	}}
	return functions
}

func (e *Evaluator) callLibrary(name string, args []any) (any, error) {
	result, err := e.caller.CallFunction(name, args, jmespath.NewInterpreter())
	if err != nil && strings.HasPrefix(err.Error(), "Invalid type") {
		return nil, errors.New("an element has the wrong type")
	}
	return result, err
}

// contains replaces the library's, which panics where it compares two lists or two maps.
func contains(e *Evaluator, args []any) (any, error) {
	if text, isText := args[0].(string); isText {
		part, isText := args[1].(string)
		return isText && strings.Contains(text, part), nil
	}
	e.Work(sizes.Decoded(args[0]))
	return slices.ContainsFunc(args[0].([]any), func(element any) bool { return reflect.DeepEqual(element, args[1]) }), nil
}

func sortedValues(object map[string]any) []any {
	values := make([]any, 0, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		values = append(values, object[key])
	}
	return values
}

// ListOf gives texts as a decoded list.
func ListOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
