package gatekeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// maxRegoBytes bounds the source of a template, as parsing and compiling take a thousand times more.
const maxRegoBytes = 200 << 10

// regoEngine is a template's Rego, compiled alone with its libraries.
type regoEngine struct {
	compiler *ast.Compiler
	query    ast.Body
	// violations are the definitions of the rule violation.
	violations []*ast.Rule
	bounded    map[string]*topdown.Builtin
	// literalBytes is the most that one step can allocate by writing out literals.
	literalBytes int
	// The store is empty, and only there because an evaluation needs one.
	store       storage.Store
	transaction storage.Transaction

	usage     regoUsage
	inventory *inventory // nil where the template reads none
	readsTime bool
	// outside says what the template needs from beyond the cluster, if anything.
	outside string
	// mentionsRequest is set where it may test the operation or the old object.
	mentionsRequest bool

	// These are set in the copy that a constraint has.
	parameters *ast.Term
	needs      requestNeeds
}

func compileRego(path string, code source, syncData string) (engine, error) {
	modules, err := parseModules(path, code)
	if err != nil {
		return nil, err
	}
	e := &regoEngine{bounded: boundedBuiltins(), literalBytes: literalBytes(modules), store: inmem.New()}
	text := code.Rego + strings.Join(code.Libs, "\n")
	e.mentionsRequest = strings.Contains(text, "operation") || strings.Contains(text, "oldObject")
	var inventoryRefs []ast.Ref
	for _, module := range modules {
		refs, err := e.confine(module)
		if err != nil {
			return nil, &document.FieldError{Path: path + ".rego", Err: err}
		}
		inventoryRefs = append(inventoryRefs, refs...)
	}
	if e.outside != "" || e.literalBytes > sizes.Limit { // Even its types would be too large.
		return e, nil
	}
	if len(inventoryRefs) > 0 {
		e.inventory, err = newInventory(syncData, inventoryRefs)
		if err != nil {
			return nil, err
		}
	}
	allowed := capabilities()
	for _, builtin := range e.bounded {
		allowed.Builtins = append(allowed.Builtins, builtin.Decl)
	}
	e.compiler = ast.NewCompiler().WithCapabilities(allowed)
	e.compiler.Compile(modules)
	if e.compiler.Failed() {
		return nil, document.Fieldf(path+".rego", "the Rego does not compile: %s", describe(e.compiler.Errors))
	}
	violation := modules["template"].Package.Path.Append(ast.StringTerm("violation"))
	e.violations = e.compiler.GetRulesExact(violation)
	if len(e.violations) == 0 {
		return nil, document.Fieldf(path+".rego", "the Rego has no rule named violation")
	}
	query := ast.Equality.Expr(ast.VarTerm("found"), ast.NewTerm(violation))
	if e.inventory != nil { // It comes with the input, as a store would copy it and serve only one scan.
		query.With = ast.MustParseExpr("true with data.inventory as input.inventory with input as input.own").With
	}
	e.query, err = e.compiler.QueryCompiler().Compile(ast.NewBody(query))
	if err != nil {
		return nil, err
	}
	e.usage = analyse(e.compiler, e.violations)
	callBounded(e.compiler, e.bounded)
	e.transaction, err = e.store.NewTransaction(context.Background())
	return e, err
}

func parseModules(path string, code source) (map[string]*ast.Module, error) {
	options := ast.ParserOptions{RegoVersion: ast.RegoV0}
	switch code.Version {
	case "v1":
		options.RegoVersion = ast.RegoV1
	case "", "v0":
	default:
		return nil, document.Fieldf(path+".version", "%q is neither v0 nor v1", code.Version)
	}
	if len(code.Rego)+len(strings.Join(code.Libs, "")) > maxRegoBytes {
		return nil, document.Fieldf(path+".rego", "the Rego and its libraries are longer than 200 KiB")
	}
	modules := map[string]*ast.Module{}
	for i, text := range append([]string{code.Rego}, code.Libs...) {
		name, field := "template", path+".rego"
		if i > 0 {
			name = fmt.Sprintf("libs[%d]", i-1)
			field = fmt.Sprintf("%s.libs[%d]", path, i-1)
		}
		module, err := ast.ParseModuleWithOpts(name, text, options)
		if err != nil {
			return nil, document.Fieldf(field, "the Rego does not parse: %s", describe(err))
		}
		modules[name] = module
	}
	return modules, nil
}

// describe gives the first of OPA's errors on one line.
func describe(err error) string {
	if all, ok := errors.AsType[ast.Errors](err); ok && len(all) > 0 && all[0].Location != nil {
		return fmt.Sprintf("%s (line %d of %s)", policy.Detach(all[0].Message, policy.MaxErrorBytes), all[0].Location.Row, all[0].Location.File)
	}
	return err.Error()
}

func (e *regoEngine) plan(catalog *snapshot.Catalog) (lookups []policy.Lookup, unauditable string, never bool) {
	if e.outside != "" {
		return nil, e.outside, true
	}
	if e.usage.namespaceObject {
		lookups = policy.NamespaceLookup(catalog)
	}
	if e.inventory != nil {
		if !e.inventory.isKnown() && catalog.HoldsReferenced {
			return nil, "it reads data.inventory without saying which kinds; annotate the template with metadata.gatekeeper.sh/requires-sync-data", true
		}
		lookups = append(lookups, e.inventory.lookups(catalog)...)
	}
	return lookups, e.needs.unauditable, false
}

func (e *regoEngine) LeftOut(shared finding.Rule) []finding.Rule {
	if !e.needs.partly {
		return nil
	}
	shared.Name = "request-violation"
	shared.Reason = "some of the template's rules need a user, an operation or an old object, and run without them as in Gatekeeper's audit"
	return []finding.Rule{shared}
}

func (e *regoEngine) Target(t *snapshot.Type, version string, matching *fields.Set) policy.Target {
	return policy.Target{
		Type: t, Version: version, VerdictFields: new(fields.Set).Add(e.usage.verdictFields, matching),
		MessageFields: e.usage.messageFields, LookupFields: e.usage.lookupFields,
	}
}

func (e *regoEngine) with(constraint map[string]any) (engine, error) {
	given := fields.At[any](constraint, "spec", "parameters")
	if given == nil {
		given = map[string]any{}
	}
	parameters, err := termOf(given)
	if err != nil {
		return nil, err
	}
	bound := *e
	bound.parameters = parameters
	bound.needs = e.needsWith(parameters)
	return &bound, nil
}

func (e *regoEngine) judge(in *policy.Input) policy.Verdict {
	if e.needs.unauditable != "" && in.Object.Request() == nil {
		return policy.Miss(e.needs.unauditable)
	}
	if e.literalBytes > sizes.Limit {
		return policy.Failed(fmt.Errorf("the Rego nests lists and objects in each other too often: %w", policy.ErrMemory))
	}
	input, err := e.input(in)
	if err != nil {
		return policy.Failed(err)
	}
	return e.evaluate(in, input)
}

func termOf(value any) (*ast.Term, error) {
	converted, err := ast.InterfaceToValue(value)
	return ast.NewTerm(converted), err
}

// review is input.review, which all Rego templates share for an object.
type review struct {
	ast.Object
	err error
}

func newReview(in *policy.Input) review {
	content := in.Request("", "")
	if request := in.Object.Request(); request == nil || request.Object.Raw != nil || request.Operation == "DELETE" {
		content["object"] = in.Content() // As in Gatekeeper, a deletion's object is the old one.
	}
	for key, empty := range map[string]any{"oldObject": nil, "options": nil, "uid": ""} { // As the request's JSON has them.
		if _, found := content[key]; !found {
			content[key] = empty
		}
	}
	if old := in.OldObject(); old != nil {
		content["oldObject"] = old
	}
	converted, err := ast.InterfaceToValue(content)
	object, _ := converted.(ast.Object)
	return review{object, err}
}

func (e *regoEngine) input(in *policy.Input) (*ast.Term, error) {
	r := policy.Form(in, newReview)
	if r.err != nil {
		return nil, r.err
	}
	if e.usage.namespaceObject && in.Object.Namespace != "" {
		content, err := in.NamespaceContent()
		namespace, convertErr := termOf(content)
		if err := errors.Join(err, convertErr); err != nil {
			return nil, err
		}
		r.Object, _ = r.Merge(ast.NewObject(ast.Item(ast.InternedTerm("namespaceObject"), namespace)))
	}
	input := ast.NewObject(ast.Item(ast.InternedTerm("review"), ast.NewTerm(r.Object)), ast.Item(ast.InternedTerm("parameters"), e.parameters))
	if e.inventory != nil {
		objects, err := e.inventory.term(in)
		if err != nil {
			return nil, err
		}
		input = ast.NewObject(ast.Item(ast.InternedTerm("own"), ast.NewTerm(input)), ast.Item(ast.InternedTerm("inventory"), objects))
	}
	return ast.NewTerm(input), nil
}

// evaluate runs the template beside other evaluations, and again alone if it seems to be large.
func (e *regoEngine) evaluate(in *policy.Input, input *ast.Term) policy.Verdict {
	results, w, err := e.run(in, input, false)
	spent := w.spent
	if errors.Is(w.cause, errRunAlone) {
		results, w, err = e.run(in, input, true)
		spent += w.spent
	}
	switch {
	case w.cause != nil:
		in.DoNotReuse() // A busier machine may be the cause, so the next scan tries again.
		verdict := policy.Failed(w.cause)
		verdict.Overrun = spent
		return verdict
	case err != nil:
		return policy.Failed(fmt.Errorf("the Rego could not be evaluated: %w", err))
	case len(results) == 0:
		return policy.Verdict{}
	}
	return violationsOf(results[0]["found"])
}

func (e *regoEngine) run(in *policy.Input, input *ast.Term, alone bool) (topdown.QueryResultSet, *watch, error) {
	w := startWatch(in.World, e.literalBytes, alone)
	defer w.finish()
	query := e.newQuery(e.query, input, w)
	if e.readsTime {
		query = query.WithTime(in.Now())
	}
	results, err := query.Run(in.World.Context)
	return results, w, err
}

func (e *regoEngine) newQuery(body ast.Body, input *ast.Term, w *watch) *topdown.Query {
	return topdown.NewQuery(body).WithCompiler(e.compiler).WithStore(e.store).WithTransaction(e.transaction).
		WithInput(input).WithCancel(w).WithBuiltins(e.bounded).WithMetrics(metrics.NoOp())
}

func violationsOf(found *ast.Term) policy.Verdict {
	set, ok := found.Value.(ast.Set)
	if !ok {
		return policy.Failed(errors.New("the Rego's violation must be a set of objects with a msg"))
	}
	var messages []string
	for _, violation := range set.Slice() {
		if message := violation.Get(ast.InternedTerm("msg")); message != nil { // Gatekeeper drops one without.
			text, ok := message.Value.(ast.String)
			if !ok {
				return policy.Failed(errors.New("a violation's msg must be text"))
			}
			messages = append(messages, string(text))
		}
	}
	slices.Sort(messages)
	var verdict policy.Verdict
	size := 0
	for _, message := range slices.Compact(messages) {
		if size > policy.MaxMessageBytes { // They are joined into one message, which has no room for more.
			break
		}
		size += len(message) + 1
		verdict.Violations = append(verdict.Violations, policy.Violation{Rule: ruleName, Result: finding.Fail, Message: policy.Detach(message, policy.MaxMessageBytes)})
	}
	return verdict
}
