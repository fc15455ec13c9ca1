package celeval

import (
	"github.com/google/cel-go/common/decls"

	"github.com/kubeassay/assay/scanner/policy"
)

// Growing lists the functions that are not harmless.
func (d *Dialect) Growing() map[string]*decls.FunctionDecl {
	growing := map[string]*decls.FunctionDecl{}
	for name, function := range d.env.Functions() {
		if d.bounds[name] != nil {
			growing[name] = function
		}
	}
	return growing
}

// Quickly and Tracked are the two halves of Evaluate.
func (p *Program) Quickly(bindings Bindings, judge func(*Run) policy.Verdict) (policy.Verdict, bool) {
	return p.quickly(bindings, judge)
}

func (p *Program) Tracked(bindings Bindings, judge func(*Run) policy.Verdict) policy.Verdict {
	return p.tracked(bindings, judge)
}
