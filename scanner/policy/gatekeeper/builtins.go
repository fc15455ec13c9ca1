package gatekeeper

import (
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// harmlessBuiltins give a number, a part of an argument or a value of fixed size. Every other built-in
// must have a bound.
const harmlessBuiltins = `
	assign eq equal neq lt lte gt gte internal.member_2 internal.member_3 all any count max min walk object.get object.subset
	contains startswith endswith strings.count trim trim_left trim_right trim_prefix trim_suffix trim_space
	is_array is_boolean is_null is_number is_object is_set is_string type_name cast_boolean cast_null cast_object cast_string
	time.now_ns print internal.print internal.test_case trace rego.metadata.chain rego.metadata.rule`

const (
	// termBytes is an element of a collection that a built-in makes.
	termBytes = 128
	// maxPatternBytes is small because OPA keeps the last hundred patterns of the whole process.
	maxPatternBytes = 2 << 20
)

type arguments = []*ast.Term

// builtinBounds says how much each built-in can allocate.
func builtinBounds() map[string]func(arguments) int {
	bounds := map[string]func(arguments) int{}
	needs := func(names string, bound func(arguments) int) {
		for name := range strings.FieldsSeq(names) {
			bounds[name] = bound
		}
	}
	// each is for a built-in that allocates in proportion to its arguments.
	each := func(factor int, size func(*ast.Term) int) func(arguments) int {
		return func(args arguments) (total int) {
			for _, arg := range args {
				total += sizes.Times(factor, size(arg))
			}
			return total
		}
	}

	needs(`abs ceil floor round plus minus mul div rem format_int bits.and bits.or bits.xor bits.negate bits.rsh
		and or set_diff array.concat array.reverse array.slice sort cast_array cast_set object.keys object.remove`, each(8, ownSize))
	needs(`lower upper substring indexof strings.reverse glob.quote_meta base64.decode base64.encode base64.is_valid base64url.decode
		base64url.encode base64url.encode_no_pad hex.decode hex.encode urlquery.decode urlquery.encode crypto.md5 crypto.sha1 crypto.sha256
		crypto.hmac.equal crypto.hmac.md5 crypto.hmac.sha1 crypto.hmac.sha256 crypto.hmac.sha512 json.is_valid uuid.parse
		net.cidr_contains net.cidr_intersects net.cidr_overlap net.cidr_is_valid semver.compare semver.is_valid uri.is_valid uri.parse
		time.add_date time.clock time.date time.diff time.format time.parse_duration_ns time.parse_ns time.parse_rfc3339_ns time.weekday
		json.marshal internal.template_string sum product`, each(sizes.Encoding, wholeSize))
	needs("array.flatten union intersection object.union object.union_n object.filter json.filter json.remove graph.reachable", each(3, wholeSize))
	// These can make a node of each byte.
	needs(`indexof_n strings.any_prefix_match strings.any_suffix_match urlquery.decode_object urlquery.encode_object net.cidr_merge
		crypto.parse_private_keys crypto.x509.parse_and_verify_certificates crypto.x509.parse_and_verify_certificates_with_options
		crypto.x509.parse_certificate_request crypto.x509.parse_certificates crypto.x509.parse_keypair crypto.x509.parse_rsa_private_key
		io.jwt.decode io.jwt.decode_verify io.jwt.encode_sign io.jwt.encode_sign_raw io.jwt.verify_eddsa
		io.jwt.verify_es256 io.jwt.verify_es384 io.jwt.verify_es512 io.jwt.verify_hs256 io.jwt.verify_hs384 io.jwt.verify_hs512
		io.jwt.verify_ps256 io.jwt.verify_ps384 io.jwt.verify_ps512 io.jwt.verify_rs256 io.jwt.verify_rs384 io.jwt.verify_rs512
		providers.aws.sign_req`, each(termBytes, wholeSize))
	// These parse a text into trees that may each repeat all of it.
	needs(`graphql.is_valid graphql.parse graphql.parse_and_verify graphql.parse_query graphql.parse_schema graphql.schema_is_valid
		rego.parse_module regex.globs_match`, func(args arguments) int {
		size := each(1, wholeSize)(args)
		return sizes.Times(size, size+1024)
	})
	needs("yaml.marshal", func(args arguments) int { return sizes.Times(wholeSize(args[0]), 2*sizes.Encoding+depth(args[0])) })
	needs("json.marshal_with_options", func(args arguments) int {
		size := wholeSize(args[0])
		return sizes.Times(size, sizes.Encoding) + sizes.Times(size/sizes.Element+1, depth(args[0]), wholeSize(args[1]), 4)
	})
	needs("json.unmarshal", func(args arguments) int { return sizes.Times(sizes.JSON(textOf(args[0])), 3) })
	needs("yaml.unmarshal yaml.is_valid", func(args arguments) int { return sizes.YAML(textOf(args[0])) })
	needs("json.patch", func(args arguments) int { return sizes.Times(each(8, wholeSize)(args), 1<<min(copies(args[1]), 40)) })
	needs("to_number units.parse units.parse_bytes", func(args arguments) int { return sizes.Times(digits(textOf(args[0])), 8) })
	needs("bits.lsh", func(args arguments) int { return sizes.Times(ownSize(args[0])+span(0, number(args[1]), 1), 1024) })
	needs("numbers.range", func(args arguments) int { return rangeSize(args[0], args[1], 1) })
	needs("numbers.range_step", func(args arguments) int { return rangeSize(args[0], args[1], number(args[2])) })
	needs("net.cidr_expand", func(args arguments) int {
		address, bits, _ := strings.Cut(textOf(args[0]), "/")
		parsed, _ := netip.ParseAddr(address)
		length, _ := strconv.Atoi(bits)
		return sizes.Times(1<<min(max(parsed.BitLen()-length, 0), 40), 4*termBytes)
	})
	needs("net.cidr_contains_matches", func(args arguments) int { return sizes.Times(elements(args[0])+1, elements(args[1])+1, 4*termBytes) })
	needs("graph.reachable_paths", reachablePaths)
	needs("concat", func(args arguments) int {
		return sizes.Times(sizes.Times(len(textOf(args[0])), elements(args[1]))+wholeSize(args[1]), 3)
	})
	split := func(args arguments) int { return sizes.Times(sizes.Split(textOf(args[0]), textOf(args[1])), 4) }
	needs("split", split)
	needs("strings.split_n", func(args arguments) int { // Room is made for so many parts, however few there are.
		return split(args) + sizes.Times(min(span(0, number(args[2]), 1), ownSize(args[0])), sizes.Element)
	})
	needs("replace", func(args arguments) int {
		old := textOf(args[1])
		searching := sizes.Times(len(old), 8+len(old)/64) // Its tables take time by the square, and nothing stops that.
		return searching + sizes.Times(sizes.Replace(textOf(args[0]), old, textOf(args[2])), 3)
	})
	needs("strings.replace_n", replacedByAll)
	needs("sprintf", func(args arguments) int { return sizes.Format(textOf(args[0]), wholeSize(args[1])) })
	needs("strings.render_template", renderedTemplate)
	needs("regex.match re_match regex.is_valid regex.template_match", func(args arguments) int { return patternSize(args[0]) })
	needs("regex.split regex.find_n regex.find_all_string_submatch_n", func(args arguments) int {
		return patternSize(args[0]) + sizes.Times(sizes.RegexpMatches(textOf(args[0]), textOf(args[1])), 2)
	})
	needs("regex.replace", func(args arguments) int {
		return patternSize(args[1]) + sizes.RegexpReplace(textOf(args[1]), textOf(args[0]), textOf(args[2]))
	})
	needs("glob.match", func(args arguments) int {
		size := sizes.Times(len(textOf(args[0])), 4*termBytes+4*elements(args[1]))
		if size > maxPatternBytes {
			return sizes.Endless
		}
		return size + sizes.Times(len(textOf(args[2])), sizes.Element)
	})
	return bounds
}

// boundedName is the name under which a bounded built-in replaces OPA's own. OPA's table of built-ins
// is global, so the calls are renamed and the table is left alone.
func boundedName(name string) string { return "bounded_" + strings.ReplaceAll(name, ".", "_") }

func boundedBuiltins() map[string]*topdown.Builtin {
	bounded := map[string]*topdown.Builtin{}
	for name, needs := range builtinBounds() {
		declared, original := *ast.BuiltinMap[name], topdown.GetBuiltin(name)
		declared.Name = boundedName(name)
		declared.Infix = ""
		declared.CanSkipBctx = false
		arity := declared.Decl.Arity()
		call := func(context topdown.BuiltinContext, args arguments, result func(*ast.Term) error) error {
			if err := context.Cancel.(*watch).allow(name, needs(args[:arity])); err != nil {
				return topdown.Halt{Err: err} // An ordinary error would only leave the rule undefined, which is a pass.
			}
			return original(context, args, result)
		}
		bounded[declared.Name] = &topdown.Builtin{Decl: &declared, Func: call}
	}
	return bounded
}

// callBounded renames the calls in compiled modules, where operators and templates have become calls too.
func callBounded(compiler *ast.Compiler, bounded map[string]*topdown.Builtin) {
	renamed := func(term *ast.Term) *ast.Term {
		if ref, ok := term.Value.(ast.Ref); ok && ast.BuiltinMap[ref.String()] != nil && bounded[boundedName(ref.String())] != nil {
			return ast.RefTerm(ast.VarTerm(boundedName(ref.String())))
		}
		return term
	}
	for _, module := range compiler.Modules {
		ast.WalkExprs(module, func(expr *ast.Expr) bool {
			if terms, isCall := expr.Terms.([]*ast.Term); isCall {
				terms[0] = renamed(terms[0])
			}
			for _, with := range expr.With {
				with.Target = renamed(with.Target)
				with.Value = renamed(with.Value)
			}
			return false
		})
	}
}

func patternSize(pattern *ast.Term) int {
	if size := sizes.Regexp(textOf(pattern)); size <= maxPatternBytes {
		return size
	}
	return sizes.Endless
}

func rangeSize(from, to *ast.Term, step float64) int {
	const exact = 1 << 53 // Beyond this, a float would hide the distance.
	if max(math.Abs(number(from)), math.Abs(number(to))) > exact {
		return sizes.Endless
	}
	return sizes.Times(span(number(from), number(to), step), termBytes)
}

func span(from, to, step float64) int { return int(min(math.Abs(to-from)/max(step, 1), sizes.Endless)) }

// copies counts the steps of a JSON patch that can double the document.
func copies(patch *ast.Term) (count int) {
	for _, step := range elementsOf(patch) {
		if op := step.Get(ast.InternedTerm("op")); op != nil && textOf(op) == "copy" {
			count++
		}
	}
	return count
}

// reachablePaths counts a path for every choice of an edge at every node.
func reachablePaths(args arguments) int {
	paths := elements(args[1]) + 1
	for _, edges := range elementsOf(args[0]) {
		paths = sizes.Times(paths, max(elements(edges), 1))
	}
	return sizes.Times(paths, elements(args[0])+1, termBytes)
}

func replacedByAll(args arguments) int {
	size := sizes.Times(wholeSize(args[0]), termBytes)
	pairs := elementsOf(args[0])
	for i := 0; i+1 < len(pairs); i += 2 {
		size += sizes.Times(sizes.Replace(textOf(args[1]), textOf(pairs[i]), textOf(pairs[i+1]))-len(textOf(args[1])), 3)
	}
	return size + sizes.Times(len(textOf(args[1])), 3)
}

// renderedTemplate allows actions that fill in or test a value. Loops, variables, templates and
// functions that format can each make a text of any length.
func renderedTemplate(args arguments) int {
	template := textOf(args[0])
	_, actions, _ := strings.Cut(template, "{{")
	for _, word := range []string{"range", "template", "block", "print", "html", "js", "urlquery", "$"} {
		if strings.Contains(actions, word) {
			return sizes.Endless
		}
	}
	return sizes.Times(len(template), termBytes) + sizes.Times(strings.Count(template, "{{")+1, wholeSize(args[1]), sizes.Encoding)
}
