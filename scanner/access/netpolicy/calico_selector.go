package netpolicy

import (
	"fmt"
	"strings"
)

// selectorParser reads Calico's selector language, in which ! binds most tightly, then &&, then ||.
// After the first fault it consumes nothing more.
type selectorParser struct {
	rest   string
	of     holder
	depth  int
	failed bool
}

func parseCalicoSelector(text string, of holder) (Selector, error) {
	if strings.TrimSpace(text) == "" {
		return Selector{}, nil
	}
	p := &selectorParser{rest: text, of: of}
	selector := p.alternatives()
	if p.failed || strings.TrimSpace(p.rest) != "" {
		return nothing(), fmt.Errorf("it is not a valid Calico selector; see character %d", len(text)-len(p.rest)+1)
	}
	return selector, nil
}

// take consumes some words, with any room between them, if they all come next.
func (p *selectorParser) take(words ...string) bool {
	rest := p.rest
	for _, word := range words {
		after, found := strings.CutPrefix(strings.TrimLeft(rest, " \t\r\n"), word)
		if !found || p.failed {
			return false
		}
		rest = after
	}
	p.rest = rest
	return true
}

func (p *selectorParser) expect(word string) {
	if !p.take(word) {
		p.failed = true
	}
}

func (p *selectorParser) alternatives() Selector {
	operands := []Selector{p.conjunction()}
	for p.take("||") {
		operands = append(operands, p.conjunction())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return Selector{operator: opAny, operands: operands}
}

func (p *selectorParser) conjunction() Selector {
	operands := []Selector{p.term()}
	for p.take("&&") {
		operands = append(operands, p.term())
	}
	return allOf(operands...)
}

func (p *selectorParser) term() Selector {
	const deepest = 100 // Any tenant can write a selector, and each level takes stack.
	p.depth++
	defer func() { p.depth-- }()
	p.failed = p.failed || p.depth > deepest
	switch {
	case p.take("!"):
		return not(p.term())
	case p.take("("):
		inner := p.alternatives()
		p.expect(")")
		return inner
	case p.take("all(", ")"):
		return Selector{}
	case p.take("global(", ")"): // It chooses what lies in no namespace.
		return nothing()
	case p.take("has("):
		key := p.key()
		p.expect(")")
		return p.onLabel(key, Selector{operator: opExists})
	}
	return p.comparison(p.key())
}

func (p *selectorParser) comparison(key string) Selector {
	compare := func(operator operator, values ...string) Selector {
		return p.onLabel(key, Selector{operator: operator, values: values})
	}
	switch {
	case p.take("=="):
		return compare(opIn, p.text())
	case p.take("!="):
		return not(compare(opIn, p.text()))
	case p.take("in"):
		return compare(opIn, p.set()...)
	case p.take("not", "in"):
		return not(compare(opIn, p.set()...))
	case p.take("contains"):
		return compare(opContains, p.text())
	case p.take("starts", "with"):
		return compare(opStartsWith, p.text())
	case p.take("ends", "with"):
		return compare(opEndsWith, p.text())
	}
	p.failed = true
	return nothing()
}

// onLabel aims a test at a label, which may be one of those that Calico gives every pod, namespace or account.
func (p *selectorParser) onLabel(key string, test Selector) Selector {
	switch {
	case p.of == ofPod && key == "projectcalico.org/orchestrator":
		if test.accepts("k8s") {
			return Selector{}
		}
		return nothing()
	case p.of == ofPod && key == "projectcalico.org/namespace":
		test.label = namespaceName()
	case p.of == ofPod && key == "projectcalico.org/serviceaccount":
		test.label = accountName()
	case p.of != ofPod && key == "projectcalico.org/name":
		test.label = label{of: p.of}
	case p.of == ofNamespace:
		test.label = namespaceLabel(key)
	default:
		test.label = label{p.of, key}
	}
	return test
}

func (p *selectorParser) key() string {
	const ofKeys = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./-"
	start := strings.TrimLeft(p.rest, " \t\r\n")
	p.rest = strings.TrimLeft(start, ofKeys)
	p.failed = p.failed || len(p.rest) == len(start)
	return start[:len(start)-len(p.rest)]
}

func (p *selectorParser) text() string {
	for _, quote := range []string{`'`, `"`} {
		if p.take(quote) {
			value, rest, closed := strings.Cut(p.rest, quote)
			p.rest = rest
			p.failed = !closed
			return value
		}
	}
	p.failed = true
	return ""
}

func (p *selectorParser) set() (values []string) {
	p.expect("{")
	for !p.failed && !p.take("}") {
		values = append(values, p.text())
		if !p.take(",") {
			p.expect("}")
			break
		}
	}
	return values
}
