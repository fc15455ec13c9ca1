package gatekeeper

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// literalBytes bounds what writing out a literal can allocate. OPA binds b := [a, a] as it stands, and
// writes out a chain of such bindings in one step that nothing can stop. So each literal multiplies
// the bound by how often it names a value that may be such a literal itself.
func literalBytes(modules map[string]*ast.Module) int {
	l := &literals{rules: map[string][]*ast.Rule{}, factors: map[string]int{}, longest: 1}
	for _, module := range modules {
		for _, rule := range module.Rules {
			for _, part := range rule.Head.Ref().GroundPrefix() {
				l.rules[nameOf(part)] = append(l.rules[nameOf(part)], rule)
			}
		}
	}
	for _, module := range modules {
		for _, imported := range module.Imports {
			if path, ok := imported.Path.Value.(ast.Ref); ok && imported.Alias != "" {
				l.rules[string(imported.Alias)] = append(l.rules[string(imported.Alias)], l.rules[nameOf(path[len(path)-1])]...)
			}
		}
	}
	factor := 1
	for name := range l.rules {
		factor = max(factor, l.factorOf(name))
	}
	return sizes.Times(factor, l.longest, 2*sizes.Entry)
}

type literals struct {
	// rules has the rules of every module under each part of their names.
	rules   map[string][]*ast.Rule
	factors map[string]int
	// longest is the most elements of a literal that is not constant.
	longest int
}

func nameOf(term *ast.Term) string { return strings.Trim(term.String(), `"`) }

// factorOf is the product over a rule's literals, times the factor of the worst rule that it uses.
func (l *literals) factorOf(name string) int {
	if factor, known := l.factors[name]; known {
		return factor
	}
	l.factors[name] = 1 // Names can repeat between modules, and the compiler refuses real recursion.
	factor := 1
	for _, rule := range l.rules[name] {
		used := 1
		ast.WalkTerms(rule, func(term *ast.Term) bool {
			switch value := term.Value.(type) {
			case ast.Var:
				used = max(used, l.factorIfRule(string(value)))
			case ast.String:
				used = max(used, l.factorIfRule(string(value)))
			}
			return false
		})
		factor = max(factor, sizes.Times(l.ownFactor(rule), used))
	}
	l.factors[name] = factor
	return factor
}

func (l *literals) factorIfRule(name string) int {
	if l.rules[name] == nil {
		return 1
	}
	return l.factorOf(name)
}

func (l *literals) ownFactor(rule *ast.Rule) int {
	plain, passedOver := l.plainVariables(rule), map[*ast.Term]bool{}
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if expr.IsAssignment() { // Its left side is a pattern.
			passedOver[expr.Operand(0)] = true
		}
		return false
	})
	factor := 1
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		if call, ok := term.Value.(ast.Call); ok && call[0].String() == "sprintf" && len(call) > 2 && l.isPlain(term, nil) {
			passedOver[call[2]] = true // The list is written out at once, and becomes a text.
		}
		elements := elementsOf(term)
		if len(elements) == 0 || term.IsGround() {
			return false
		}
		l.longest = max(l.longest, len(elements))
		nested := 0
		for _, element := range elements {
			if !l.isPlain(element, plain) {
				nested++
			}
		}
		if !passedOver[term] {
			factor = sizes.Times(factor, max(nested, 1))
		}
		return false
	})
	return factor
}

// plainVariables are those that are only ever bound to a plain value.
func (l *literals) plainVariables(rule *ast.Rule) map[ast.Var]bool {
	plain := map[ast.Var]bool{}
	ast.WalkExprs(rule, func(expr *ast.Expr) bool {
		if !expr.IsAssignment() && !expr.IsEquality() {
			return false
		}
		isPlain := l.isPlain(expr.Operand(1), plain)
		ast.WalkVars(expr.Operand(0), func(name ast.Var) bool {
			if was, seen := plain[name]; was || !seen {
				plain[name] = isPlain && expr.Operand(0).Value == ast.Value(name)
			}
			return false
		})
		return false
	})
	return plain
}

// isPlain reports whether a term is a constant, a part of the input, or the result of a built-in.
func (l *literals) isPlain(term *ast.Term, plain map[ast.Var]bool) bool {
	switch value := term.Value.(type) {
	case ast.Var:
		return plain[value]
	case ast.Ref:
		return value.HasPrefix(ast.InputRootRef) || value.HasPrefix(inventoryRoot()) || l.isPlain(value[0], plain)
	case ast.Call:
		name := value[0].String()
		return ast.BuiltinMap[name] != nil && l.rules[name] == nil
	}
	return term.IsGround()
}
