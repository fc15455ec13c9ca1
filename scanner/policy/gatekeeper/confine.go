package gatekeeper

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// Caps on what one call of a built-in may allocate.
const (
	mostElements = 100_000
	mostBytes    = 4 << 20
)

// cappedPrefix starts the name under which a capped built-in replaces OPA's own. OPA's table of
// built-ins is global, so the calls are renamed and the table left alone.
const cappedPrefix = "capped_"

// reachesOutside says why a built-in has no place in an audit, or is empty where it has one.
func reachesOutside(name string) string {
	switch name {
	case "external_data":
		return "it needs external data"
	case "http.send", "net.lookup_ip_addr", "json.match_schema", "json.verify_schema": // A schema's $ref loads URLs and files.
		return "it calls " + name + ", which can reach the network"
	case "opa.runtime":
		return "it calls opa.runtime, which reads the environment"
	case "rand.intn", "uuid.rfc4122":
		return "it calls " + name + ", so its verdicts would change at random"
	}
	return ""
}

// capabilities leaves out what reaches outside and what is capped, in case a call slips past confine.
func capabilities(capped map[string]*topdown.Builtin) *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), func(b *ast.Builtin) bool {
		return reachesOutside(b.Name) != "" || capped[cappedPrefix+b.Name] != nil
	})
	for _, builtin := range capped {
		allowed.Builtins = append(allowed.Builtins, builtin.Decl)
	}
	return allowed
}

// confine rewrites a module to call capped built-ins, and returns its references to the inventory.
func (e *regoEngine) confine(module *ast.Module) (inventory []ast.Ref, err error) {
	root := inventoryRoot()
	own := func(name string) bool {
		return slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return rule.Head.Ref().String() == name })
	}
	_, err = ast.TransformRefs(module, func(ref ast.Ref) (ast.Value, error) {
		name := ref.String()
		switch {
		case ref.HasPrefix(root):
			inventory = append(inventory, ref[len(root):])
		case ref.HasPrefix(ast.DefaultRootRef) && (len(ref) == 1 || !ref[1].IsGround()):
			return nil, fmt.Errorf("the Rego reads %s, and a template may read only data.lib and data.inventory", name)
		case own(name):
		case reachesOutside(name) != "":
			e.outside = reachesOutside(name)
		case e.capped[cappedPrefix+name] != nil:
			return e.capped[cappedPrefix+name].Decl.Ref(), nil
		}
		e.readsTime = e.readsTime || name == "time.now_ns" || name == "io.jwt.decode_verify"
		return ref, nil
	})
	return inventory, err
}

// cappedBuiltins wraps the built-ins whose result can be far larger than their arguments.
func cappedBuiltins() map[string]*topdown.Builtin {
	span := func(args []*ast.Term) float64 { return math.Abs(number(args[1]) - number(args[0])) }
	capped := map[string]*topdown.Builtin{}
	limits := map[string]func(args []*ast.Term) bool{
		"numbers.range":      func(args []*ast.Term) bool { return span(args) > mostElements },
		"numbers.range_step": func(args []*ast.Term) bool { return span(args) > mostElements*max(1, number(args[2])) },
		"bits.lsh":           func(args []*ast.Term) bool { return number(args[1]) > 4096 },
		"array.concat":       func(args []*ast.Term) bool { return elements(args[0])+elements(args[1]) > 10*mostElements },
		"concat": func(args []*ast.Term) bool {
			return textBytes(args[0])*elements(args[1])+textBytes(args[1]) > mostBytes
		},
		"replace":       func(args []*ast.Term) bool { return replaced(args[0], args[1], args[2]) > mostBytes },
		"regex.replace": func(args []*ast.Term) bool { return textBytes(args[0])*textBytes(args[2]) > 16*mostBytes },
		"strings.replace_n": func(args []*ast.Term) bool {
			return textBytes(args[0])*textBytes(args[1]) > 16*mostBytes
		},
		"sprintf": func(args []*ast.Term) bool {
			format, _ := args[0].Value.(ast.String)
			return strings.Count(string(format), "%")*textBytes(args[1]) > 16*mostBytes
		},
		"net.cidr_expand": func(args []*ast.Term) bool {
			text, _ := args[0].Value.(ast.String)
			prefix, err := netip.ParsePrefix(string(text))
			return err == nil && prefix.Addr().BitLen()-prefix.Bits() > 16
		},
	}
	// Each of these makes text longer, so calling them on their own results would have no end.
	for name := range strings.FieldsSeq("hex.encode base64.encode base64url.encode base64url.encode_no_pad urlquery.encode json.marshal yaml.marshal") {
		limits[name] = func(args []*ast.Term) bool { return textBytes(args[0]) > mostBytes }
	}
	for name, tooLarge := range limits {
		declared, original := *ast.BuiltinMap[name], topdown.GetBuiltin(name)
		declared.Name = cappedPrefix + name
		capped[declared.Name] = &topdown.Builtin{Decl: &declared, Func: func(context topdown.BuiltinContext, args []*ast.Term, result func(*ast.Term) error) error {
			if tooLarge(args) { // An ordinary error would only leave the rule undefined, which is a pass.
				return topdown.Halt{Err: fmt.Errorf("%s would allocate more than a policy may", name)}
			}
			return original(context, args, result)
		}}
	}
	return capped
}

func number(term *ast.Term) float64 {
	n, isNumber := term.Value.(ast.Number)
	if value, fits := n.Float64(); fits || !isNumber {
		return value
	}
	return math.MaxFloat64
}

func elements(term *ast.Term) int {
	if collection, ok := term.Value.(interface{ Len() int }); ok {
		return collection.Len()
	}
	return 0
}

// textBytes adds up the text in a value, and stops counting far past any cap.
func textBytes(term *ast.Term) (total int) {
	if text, ok := term.Value.(ast.String); ok {
		return len(text)
	}
	ast.WalkTerms(term, func(inner *ast.Term) bool {
		text, _ := inner.Value.(ast.String)
		total += 1 + len(text)
		return total > 32*mostBytes
	})
	return total
}

func replaced(text, old, replacement *ast.Term) int {
	haystack, _ := text.Value.(ast.String)
	needle, _ := old.Value.(ast.String)
	return strings.Count(string(haystack), string(needle)) * textBytes(replacement)
}
