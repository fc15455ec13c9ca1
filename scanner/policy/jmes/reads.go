package jmes

import (
	"slices"

	"github.com/kyverno/go-jmespath"

	"github.com/kubeassay/assay/scanner/fields"
)

// Reader marks what queries read. Where it is unsure, it counts the whole value as read.
type Reader struct {
	// Variable gives the shape of a key at the top of the input, and All is told of a use of all keys.
	Variable func(name string) *fields.Shape
	All      func()
	// FlatLists is set where no list in the input holds another list.
	FlatLists bool
}

// value is the top of the input, or else a value of some shape.
type value struct {
	shape *fields.Shape
	top   bool
}

// Read gives the shape of a query's result. What the caller reads of that is for it to mark.
func (r *Reader) Read(q *Query) *fields.Shape { return r.shape(q.written, value{top: true}) }

// ReadOf is Read for an input of a known shape.
func (r *Reader) ReadOf(q *Query, input *fields.Shape) *fields.Shape {
	return r.shape(q.written, value{shape: input})
}

func (r *Reader) shape(node jmespath.ASTNode, at value) *fields.Shape {
	result := r.visit(node, at)
	if result.top {
		r.All()
	}
	return result.shape
}

// tested is for a value that counts as false when it is empty.
func (r *Reader) tested(node jmespath.ASTNode, at value) *fields.Shape {
	shape := r.shape(node, at)
	shape.Each()
	return shape
}

func (r *Reader) visit(node jmespath.ASTNode, at value) value {
	switch node.NodeType {
	case jmespath.ASTIdentity, jmespath.ASTCurrentNode:
		return at
	case jmespath.ASTSubexpression, jmespath.ASTIndexExpression, jmespath.ASTPipe, jmespath.ASTKeyValPair:
		for _, child := range node.Children {
			at = r.visit(child, at)
		}
		return at
	default:
		return value{shape: r.compute(node, at)}
	}
}

func (r *Reader) compute(node jmespath.ASTNode, at value) *fields.Shape {
	children := node.Children
	switch node.NodeType {
	case jmespath.ASTField:
		if at.top {
			return r.Variable(node.Value.(string))
		}
		return at.shape.Field(node.Value.(string))
	case jmespath.ASTIndex:
		return at.shape.Each()
	case jmespath.ASTSlice:
		return fields.CollectionOf(at.shape.Each())
	case jmespath.ASTFlatten:
		list := r.shape(children[0], at)
		elements := list.Each()
		if r.FlatLists {
			return fields.CollectionOf(elements.Or(list.Built().Each()))
		}
		return fields.CollectionOf(elements.Or(elements.Each()))
	case jmespath.ASTProjection, jmespath.ASTValueProjection, jmespath.ASTFilterProjection:
		element := value{shape: r.shape(children[0], at).Each()}
		if node.NodeType == jmespath.ASTFilterProjection {
			r.tested(children[2], element)
		}
		return fields.CollectionOf(r.shape(children[1], element))
	case jmespath.ASTMultiSelectList, jmespath.ASTMultiSelectHash:
		return fields.CollectionOf(r.either(children, at))
	case jmespath.ASTOrExpression, jmespath.ASTAndExpression:
		return r.tested(children[0], at).Or(r.shape(children[1], at))
	case jmespath.ASTNotExpression:
		r.tested(children[0], at)
	case jmespath.ASTComparator:
		operands := r.either(children, at)
		if !isScalar(children[0]) && !isScalar(children[1]) {
			operands.Whole()
		}
	case jmespath.ASTFunctionExpression:
		return r.call(node.Value.(string), r.either(children, at))
	default: // A literal reads nothing, and an expression with & only another argument, which is read whole.
	}
	return nil
}

func (r *Reader) either(nodes []jmespath.ASTNode, at value) *fields.Shape {
	var shape *fields.Shape
	for _, node := range nodes {
		shape = shape.Or(r.shape(node, at))
	}
	return shape
}

func (r *Reader) call(name string, args *fields.Shape) *fields.Shape {
	switch name {
	case "not_null":
		return args
	case "length", "keys":
		args.Each()
	case "type":
	default:
		args.Whole()
	}
	return nil
}

func isScalar(node jmespath.ASTNode) bool {
	return node.NodeType == jmespath.ASTLiteral && typeOf(node.Value)&(List|Object) == 0
}

// GivesList reports whether the query gives a list, or else null, whatever its input.
func (q *Query) GivesList() bool {
	node := q.written
	for node.NodeType == jmespath.ASTSubexpression || node.NodeType == jmespath.ASTPipe {
		node = node.Children[1]
	}
	return slices.Contains([]jmespath.ASTNodeType{
		jmespath.ASTProjection, jmespath.ASTFilterProjection, jmespath.ASTValueProjection, jmespath.ASTMultiSelectList,
	}, node.NodeType)
}
