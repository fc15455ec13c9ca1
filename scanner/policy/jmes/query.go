// Package jmes is the one JMESPath evaluator of all policy languages. The library parses and runs a
// query. This package bounds its memory and time, makes its order stable, and works out what it reads.
package jmes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kyverno/go-jmespath"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// MaxQueryBytes bounds a query, as the parser recurses once for each bracket.
const MaxQueryBytes = 16 << 10

// guardName is the function through which the library hands control to the Evaluator. No query can spell it.
const guardName = "(guard)"

// errStrayReference is for what the library would give as a value: its own syntax tree.
var errStrayReference = errors.New("& may stand only before an argument of a function")

// Query is a compiled JMESPath.
type Query struct {
	Source string
	// Names are the keys that it reads at the top of its input, and ReadsAll is set where it reads all of them.
	Names    []string
	ReadsAll bool
	// Calls names the functions that it calls.
	Calls []string

	written jmespath.ASTNode
	// guarded is the same tree with a guard around each step that can allocate or take time.
	guarded   jmespath.ASTNode
	hasGuards bool
}

// Compile parses a query that may call these functions.
func (functions Functions) Compile(source string) (*Query, error) {
	if len(source) > MaxQueryBytes {
		return nil, errors.New("it is longer than 16 KiB")
	}
	tree, err := jmespath.NewParser().Parse(source)
	if err != nil {
		return nil, err
	}
	if tree.NodeType == jmespath.ASTExpRef {
		return nil, errStrayReference
	}
	q := &Query{Source: source, written: tree}
	q.guarded, err = q.guard(tree, functions)
	if err != nil {
		return nil, err
	}
	reader := Reader{All: func() { q.ReadsAll = true }, Variable: func(name string) *fields.Shape {
		if !slices.Contains(q.Names, name) {
			q.Names = append(q.Names, name)
		}
		return nil
	}}
	reader.Read(q)
	return q, nil
}

// guard copies a tree, and puts each step that the library cannot be stopped in between two calls of ours.
// A call turns a missing key among its arguments into null, and so do all the steps that are guarded.
func (q *Query) guard(node jmespath.ASTNode, functions Functions) (jmespath.ASTNode, error) {
	written := node.Children
	node.Children = make([]jmespath.ASTNode, len(written))
	for i, child := range written {
		if child.NodeType == jmespath.ASTExpRef && node.NodeType != jmespath.ASTFunctionExpression {
			return node, errStrayReference
		}
		var err error
		node.Children[i], err = q.guard(child, functions)
		if err != nil {
			return node, err
		}
	}
	switch node.NodeType {
	case jmespath.ASTEmpty: // The parser drops some of its own errors, and leaves this in their place.
		return node, errors.New("a part of it is missing")
	case jmespath.ASTFunctionExpression:
		name, _ := node.Value.(string)
		function, err := functions.find(name, written)
		q.Calls = append(q.Calls, name)
		return q.call(function.invoker(name), node.Children...), err
	case jmespath.ASTMultiSelectList, jmespath.ASTMultiSelectHash:
		return q.call(holdAll, node), nil
	case jmespath.ASTValueProjection:
		node.NodeType = jmespath.ASTProjection
		// The library takes a map's values in any order, and passes over an error on the way to the map.
		node.Children[0] = jmespath.ASTNode{NodeType: jmespath.ASTFlatten, Children: []jmespath.ASTNode{q.call(valuesInOrder, node.Children[0])}}
		fallthrough
	case jmespath.ASTProjection, jmespath.ASTFilterProjection:
		for i := 1; i < len(node.Children); i++ {
			if node.Children[i].NodeType != jmespath.ASTIdentity {
				node.Children[i] = q.call(countStep, node.Children[i])
			}
		}
		return q.call(holdList, node), nil
	case jmespath.ASTFlatten, jmespath.ASTSlice:
		return q.call(holdList, node), nil
	case jmespath.ASTComparator:
		return q.call(countStep, node), nil
	default:
		return node, nil
	}
}

// step is what a guard does with its arguments.
type step func(e *Evaluator, args []any) (any, error)

func (q *Query) call(run step, args ...jmespath.ASTNode) jmespath.ASTNode {
	q.hasGuards = true
	first := jmespath.ASTNode{NodeType: jmespath.ASTLiteral, Value: run}
	return jmespath.ASTNode{NodeType: jmespath.ASTFunctionExpression, Value: guardName, Children: slices.Insert(args, 0, first)}
}

func countStep(_ *Evaluator, args []any) (any, error) { return args[0], nil }

// holdAll counts a value in full, as one that names another twice is twice as large to whatever reads it.
func holdAll(e *Evaluator, args []any) (any, error) {
	e.Hold(sizes.Decoded(args[0]))
	return args[0], nil
}

// holdList counts a new list of values that have been counted.
func holdList(e *Evaluator, args []any) (any, error) {
	e.Hold(ownSize(args[0]))
	return args[0], nil
}

// valuesInOrder gives a map's values inside one more list, for the caller to flatten.
func valuesInOrder(e *Evaluator, args []any) (any, error) {
	object, isObject := args[0].(map[string]any)
	if !isObject {
		return nil, nil
	}
	e.Hold(ownSize(object))
	return []any{sortedValues(object)}, nil
}

func (functions Functions) find(name string, args []jmespath.ASTNode) (Function, error) {
	function, found := functions[name]
	switch {
	case !found:
		return function, fmt.Errorf("there is no function %s", name)
	case len(args) < len(function.Takes) || len(args) > len(function.Takes) && !function.Variadic:
		return function, fmt.Errorf("%s is given %d arguments, and takes %d", name, len(args), len(function.Takes))
	}
	if function.CheckFirst != nil && args[0].NodeType == jmespath.ASTLiteral {
		if err := function.CheckFirst(args[0].Value); err != nil {
			return function, fmt.Errorf("%s: %w", name, err)
		}
	}
	return function, nil
}
