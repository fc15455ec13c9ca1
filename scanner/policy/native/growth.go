package native

import (
	"fmt"
	"reflect"

	"github.com/jmespath/go-jmespath"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// growth bounds what a JMESPath makes of an input of n bytes: factor × n + constant. The library
// cannot be stopped once it runs, so this is worked out from the syntax tree.
type growth struct {
	factor, constant int
	// squarings counts the joins whose separator comes from the input too.
	squarings int
}

func (g growth) grows() bool { return g.factor > 1 || g.constant > 1<<10 || g.squarings > 0 }

func (g growth) needs(input int) int {
	size := sizes.Times(g.factor, input) + g.constant
	for range g.squarings {
		size = max(size, sizes.Times(size, size/sizes.Element))
	}
	return sizes.Times(size, 4) // A function's error quotes its argument.
}

// then is for a step that works on the result of this one.
func (g growth) then(next growth) growth {
	return growth{sizes.Times(g.factor, next.factor), sizes.Times(g.constant, next.factor) + next.constant, g.squarings + next.squarings}
}

func (g growth) plus(other growth) growth {
	return growth{g.factor + other.factor, g.constant + other.constant, g.squarings + other.squarings}
}

func (g growth) or(other growth) growth {
	return growth{max(g.factor, other.factor), max(g.constant, other.constant), max(g.squarings, other.squarings)}
}

// onEach is for a step that runs on every element of a list.
func (g growth) onEach() growth {
	return growth{factor: g.factor + g.constant/sizes.Element, squarings: g.squarings}
}

// growthOf is for a path that compiles.
func growthOf(path string) growth {
	tree, _ := jmespath.NewParser().Parse(path)
	_, peak := nodeGrowth(reflect.ValueOf(tree))
	return peak
}

// nodeGrowth bounds a node's result, and the largest value on the way to it. The fields of the
// library's nodes are private, but can be read.
func nodeGrowth(node reflect.Value) (result, peak growth) {
	same := growth{factor: 1}
	children := node.FieldByName("children")
	results, peaks := make([]growth, children.Len()), make([]growth, children.Len())
	for i := range results {
		results[i], peaks[i] = nodeGrowth(children.Index(i))
		peak = peak.or(peaks[i])
	}
	switch node.FieldByName("nodeType").Int() {
	case int64(jmespath.ASTLiteral):
		result = growth{constant: sizes.JSON(fmt.Sprintf("%#v", node.FieldByName("value")))}
	case int64(jmespath.ASTComparator), int64(jmespath.ASTNotExpression):
	case int64(jmespath.ASTOrExpression), int64(jmespath.ASTAndExpression):
		result = results[0].or(results[1])
	case int64(jmespath.ASTPipe), int64(jmespath.ASTSubexpression), int64(jmespath.ASTIndexExpression):
		result = same
		for i := range results {
			peak = peak.or(result.then(peaks[i]))
			result = result.then(results[i])
		}
	case int64(jmespath.ASTProjection), int64(jmespath.ASTValueProjection), int64(jmespath.ASTFilterProjection):
		for _, inner := range peaks[1:] {
			peak = peak.or(results[0].then(inner))
		}
		result = results[0].then(results[1].onEach().or(same))
	case int64(jmespath.ASTMultiSelectList), int64(jmespath.ASTMultiSelectHash):
		result = growth{constant: sizes.Entry * len(results)}
		for _, element := range results {
			result = result.plus(element)
		}
	case int64(jmespath.ASTFunctionExpression):
		result = functionGrowth(fmt.Sprint(node.FieldByName("value")), results, peaks)
	default:
		result = same
		if len(results) > 0 {
			result = results[0]
		}
	}
	return result, peak.or(result)
}

func functionGrowth(name string, args, peaks []growth) growth {
	var all growth
	for _, arg := range args {
		all = all.plus(arg)
	}
	switch name {
	case "length", "contains", "starts_with", "ends_with", "type", "to_number", "abs", "avg", "ceil", "floor", "sum":
		return growth{}
	case "to_string":
		return all.then(growth{factor: 6}) // A byte may become \u003c.
	case "join":
		if len(args) == 2 && args[0].factor == 0 {
			return args[1].then(growth{factor: 1, constant: args[0].constant}.onEach()).plus(growth{squarings: args[0].squarings})
		}
		return all.plus(growth{squarings: 1})
	case "map", "max_by", "min_by", "sort_by": // One argument is run on each element of the other.
		if len(args) == 2 {
			same := growth{factor: 1}
			return peaks[1].or(same).then(peaks[0].onEach().or(same)).or(peaks[0].or(same).then(peaks[1].onEach().or(same)))
		}
	}
	return all
}
