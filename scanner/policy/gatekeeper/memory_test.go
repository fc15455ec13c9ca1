package gatekeeper_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/gatekeeper"
)

// large has rules whose values are small in memory, or far too large to write out.
const large = `
s := input.review.object.data.s
r := numbers.range(1, 3000)
huge := replace(s, "a", "a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,")
texts := [s | r[_]]
list := [texts | r[_]]
keyed := {sprintf("%d", [i]): texts | r[i]}
members := {[i, texts] | r[i]}
`

func TestNoBuiltinTakesTheMemory(t *testing.T) {
	CapMemory(t)
	for _, name := range gatekeeper.Bounded() {
		if name == "internal.template_string" { // Only the compiler can call it.
			continue
		}
		var args []string
		for _, t := range ast.BuiltinMap[name].Decl.FuncArgs().Args {
			switch kind := types.Sprint(t); {
			case kind == "string":
				args = append(args, "huge")
			case kind == "number":
				args = append(args, []string{"1000000000", "1"}[min(len(args), 1)])
			case strings.Contains(kind, "array[string]"):
				args = append(args, "texts")
			case strings.HasPrefix(kind, "object"):
				args = append(args, "keyed")
			case strings.HasPrefix(kind, "set"):
				args = append(args, "members")
			default:
				args = append(args, "list")
			}
			args[len(args)-1] = "untyped(" + args[len(args)-1] + ")"
		}
		t.Run(name, func(t *testing.T) {
			code := large + "untyped(x) = object.get({1: x}, 1, null)\n" + rule(name+"("+strings.Join(args, ", ")+", _)")
			if outcome := ScanWithinMemory(t, Rego("c", code, ""), LargeConfigMaps(1, 100_000)...); strings.HasPrefix(outcome, "refused") {
				t.Error(outcome)
			}
		})
	}
}

func TestRegoThatGrowsGetsAnError(t *testing.T) {
	CapMemory(t)
	chain := func(count int, format string) (code string) {
		for i := range count {
			code += strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(format)
		}
		return code
	}
	for name, code := range map[string]string{
		"texts":         rule(`count([x | r[i]; x := concat("", [s, format_int(i, 10)])]) > 0`),
		"split":         rule(`count([x | split(s, "")[_]; x := upper(s)]) > 0`),
		"comprehension": rule(`count([{"i": i, "j": j} | r[i]; r[j]]) > 0`),
		"partial rule":  `pairs[x] { r[i]; r[j]; x := sprintf("%d %d %.900s", [i, j, s]) }` + "\n" + rule("count(pairs) > 0"),
		"errors":        rule(`count([x | r[_]; r[_]; x := to_number(s)]) > 0`),
		"stack":         "f0(x) = x\n" + chain(24, "f#(x) = y { y := f@(x + 1) + f@(x * 1.5) }\n") + rule("f24(1) > 0"),
		"bindings":      rule("a0 := s; " + chain(45, "a# := [a@, a@]; ") + "count(a45) > 0"),
		"unified":       rule("a0 = s; " + chain(45, "[a@, a@] = a#; ") + "count(a45) > 0"),
		"arguments":     "f0(x) = count(x)\n" + chain(45, "f#(x) = f@([x, x])\n") + rule("f45(s) > 0"),
		"squares":       rule("a0 := count(s); " + chain(45, "a# := a@ * a@; ") + "a45 > 0"),
		"exponent":      rule(`round(to_number("1e999999999")) > 0`),
		"width":         rule(`sprintf(replace(s, "a", "%999999[1]d"), [1])`),
		"pattern":       rule(`regex.match(replace(substring(s, 0, 3000), "a", "a{1000}"), "a")`),
		"alias":         rule(`yaml.unmarshal(concat("", ["[&a ", s, replace(substring(s, 0, 20000), "a", ",*a"), "]"]))`),
		"template":      rule(`strings.render_template("{{range 1000000000}}aaaa{{end}}", {})`),
		"copies":        rule(`json.patch({"a": s}, [{"op": "copy", "from": "", "path": sprintf("/%d", [i])} | r[i]])`),
		"paths":         rule(`n := array.slice(r, 0, 30); graph.reachable_paths({i: n | n[i]}, {1})`),
		"mocked":        "same(a, b) = a\n" + rule("same(1, 1000000000) with same as numbers.range"),
	} {
		t.Run(name, func(t *testing.T) {
			WantOutcome(t, ScanWithinMemory(t, Rego("c", large+code, ""), LargeConfigMaps(1, 100_000)...), "error: ")
		})
	}
	t.Run("every core", func(t *testing.T) {
		code := large + rule(`endswith(input.review.name, "00"); count([x | r[_]; r[_]; x := upper(s)]) > 0`)
		WantOutcome(t, ScanWithinMemory(t, Rego("c", code, ""), LargeConfigMaps(700, 4000)...), "more than 64 MiB")
	})
	t.Run("messages", func(t *testing.T) {
		code := large + `violation[{"msg": trim_prefix(s, substring(s, 0, i))}] { r[i] }`
		WantOutcome(t, ScanWithinMemory(t, Rego("c", code, ""), LargeConfigMaps(1, 200_000)...), "fail: aaa")
	})
	t.Run("types", func(t *testing.T) {
		code := rule("a0 := 1; " + chain(45, "a# := [[a@, a@] | true]; ") + "count(a45) > 0")
		WantOutcome(t, ScanWithinMemory(t, Rego("c", code, ""), LargeConfigMaps(1, 10)...), "error: ")
	})
	t.Run("longest source", func(t *testing.T) {
		WantOutcome(t, ScanWithinMemory(t, Rego("c", strings.Repeat(rule("1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1"), 2700), ""), LargeConfigMaps(1, 10)...), "fail: no")
	})
}
