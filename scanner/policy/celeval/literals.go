package celeval

import (
	"fmt"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
)

// Literals lists the texts, numbers and field names that the program's expressions spell out.
func (p *Program) Literals() []string {
	var literals []string
	for _, e := range p.expressions {
		ast.PreOrderVisit(e.root(), ast.NewExprVisitor(func(node ast.Expr) {
			switch node.Kind() {
			case ast.LiteralKind:
				if bytes, ok := node.AsLiteral().(types.Bytes); ok {
					literals = append(literals, string(bytes))
				} else {
					literals = append(literals, fmt.Sprint(node.AsLiteral().Value()))
				}
			case ast.StructKind:
				for _, field := range node.AsStruct().Fields() {
					literals = append(literals, field.AsStructField().Name())
				}
			default:
			}
		}))
	}
	return literals
}
