package clusterpolicy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

// maxRulesBytes bounds a policy's validate rules as JSON. Compiled, and copied for controllers, they
// take up to a few hundred times more.
const maxRulesBytes = 128 << 10

// compiler compiles one document. It keeps the first fault and carries on, so its results count only while err is nil.
type compiler struct {
	*Language
	err error
	// tenant is the namespace of a Policy.
	tenant string
	// ruleName, declared and used are of the rule at hand.
	ruleName string
	declared []string
	used     []use
	// program is that of the last CEL rule. All of a policy's share one bound on their size.
	program *celeval.Program
	// referenced counts the bytes that $(references) have put in.
	referenced int
	deadline   time.Time
}

func (l *Language) newCompiler() *compiler {
	return &compiler{Language: l, deadline: time.Now().Add(jmes.Timeout)}
}

func (c *compiler) failf(path, format string, args ...any) { c.fail(path, fmt.Errorf(format, args...)) }

// fail notes an error, if there is one. A path of its own is taken to lie below the given one.
func (c *compiler) fail(path string, err error) {
	if c.err != nil || err == nil {
		return
	}
	if field, isField := errors.AsType[*document.FieldError](err); isField {
		path = strings.TrimPrefix(path+"."+field.Path, ".")
		err = field.Err
	} else if wrong, isWrong := errors.AsType[*json.UnmarshalTypeError](err); isWrong {
		path = strings.TrimPrefix(path+"."+strings.NewReplacer("checkSpec.", "", "filterSpec.", "").Replace(wrong.Field), ".")
		err = fmt.Errorf("it cannot be of the type %s", wrong.Value)
	}
	if c.ruleName != "" {
		err = fmt.Errorf("rule %q: %w", c.ruleName, err)
	}
	c.err = &document.FieldError{Path: strings.TrimSuffix(path, "."), Err: err}
}

func rulePath(i int) string { return fmt.Sprintf("spec.rules[%d]", i) }

func (l *Language) compile(d *document.Document, exceptions []*exception) (policy.Policy, error) {
	c := l.newCompiler()
	c.tenant = d.Namespace
	var given policyDocument
	c.fail("", policy.Decode(d, &given))
	if !slices.Contains([]string{"", "All", "One"}, given.Spec.ApplyRules) {
		c.failf("spec.applyRules", "%q is neither All nor One", given.Spec.ApplyRules)
	}
	specs := c.decodeRules(d, given.Spec.Rules)
	shared, err := policy.Annotated(given.Metadata.Annotations)
	c.fail("", err)
	if c.err != nil {
		return nil, c.err
	}
	if category := given.Metadata.Annotations["policies.kyverno.io/category"]; category != "" {
		shared.Controls = append(shared.Controls, "category:"+category)
	}
	p := &clusterPolicy{kind: d.Kind, name: policy.NameOf(d), namespace: d.Namespace, functions: l.functions(), applyOne: given.Spec.ApplyRules == "One"}
	controllers := autogenControllers(specs, given.Metadata.Annotations)
	var generated []*rule
	for i, spec := range specs {
		described := describe(spec, shared, given.Spec.FailureAction)
		if described.State == finding.Unsupported {
			p.notRun = append(p.notRun, described)
			continue
		}
		if isStoredCopy(spec, specs, controllers) {
			continue
		}
		written := c.rule(rulePath(i), spec, described)
		p.rules = append(p.rules, written)
		for _, made := range autogen(spec, given.Spec.Rules[i], controllers) {
			r := c.rule(rulePath(i), made.spec, described)
			r.generatedName = made.name
			r.controllers = made.controllers
			generated = append(generated, r)
		}
	}
	p.rules = append(p.rules, generated...)
	if c.err != nil {
		return nil, c.err
	}
	for _, r := range p.rules {
		r.exceptions = exceptionsFor(exceptions, p.name, cmp.Or(r.generatedName, r.Name))
	}
	if background := given.Spec.Background; background != nil && !*background && d.File == "" && len(p.rules) > 0 {
		return policy.Listing(d, finding.NotAuditable, "its background is false; give it with -p to run it all the same").Compile()
	}
	return policy.Bounded(p), nil
}

func (c *compiler) decodeRules(d *document.Document, rules []json.RawMessage) []ruleSpec {
	if len(rules) == 0 {
		c.failf("spec.rules", "it needs at least one rule")
	}
	var specs []ruleSpec
	names := map[string]bool{}
	size := 0
	for i, raw := range rules {
		var spec ruleSpec
		err := policy.Decode(&document.Document{Location: d.Location, JSON: document.PackJSON(raw)}, &spec)
		c.ruleName = spec.Name
		c.fail(rulePath(i), err)
		if spec.Validate != nil {
			size += len(raw)
		}
		switch {
		case spec.Name == "":
			c.failf(rulePath(i), "it has no name")
		case names[spec.Name]:
			c.failf(rulePath(i)+".name", "another rule has the same name")
		case spec.Validate == nil && spec.Mutate == nil && spec.Generate == nil && spec.VerifyImages == nil:
			c.failf(rulePath(i), "it needs one of validate, mutate, generate and verifyImages")
		case size > maxRulesBytes:
			c.failf(rulePath(i), "the policy's validate rules are longer than 128 KiB; split it")
		}
		if c.err != nil {
			break
		}
		names[spec.Name] = true
		specs = append(specs, spec)
	}
	c.ruleName = ""
	return specs
}

// describe gives a rule as reports list it, before it is known what it needs.
func describe(spec ruleSpec, described finding.Rule, policyAction string) finding.Rule {
	described.Name = spec.Name
	validate := cmp.Or(spec.Validate, &validateSpec{})
	action := "audit"
	if strings.EqualFold(cmp.Or(validate.FailureAction, policyAction), "Enforce") {
		action = "deny"
	}
	described.Severity = cmp.Or(described.Severity, policy.SeverityOfActions(action))
	described.Reason = whyNotRun(spec)
	if described.Reason != "" {
		described.State = finding.Unsupported
	}
	return described
}

func whyNotRun(spec ruleSpec) string {
	switch {
	case len(spec.Mutate) > 0:
		return "assay does not run Kyverno's mutate rules"
	case len(spec.Generate) > 0:
		return "assay does not run Kyverno's generate rules"
	case len(spec.VerifyImages) > 0:
		return "assay does not run Kyverno's verifyImages rules"
	case spec.Validate == nil:
		return "it validates nothing"
	case len(spec.Validate.Assert) > 0:
		return "it uses assert, which has no effect since Kyverno 1.19"
	}
	return ""
}

// rule is a validate rule, or one of its copies for controllers.
type rule struct {
	finding.Rule
	// generatedName is what Kyverno calls a copy, and controllers are the kinds that it is for.
	generatedName string
	controllers   []string

	matcher       *matcher
	context       []*entry
	preconditions *conditions
	message       *text
	// The rule has one of these three, unless it verifies signatures.
	check       *check
	podSecurity *podSecurity
	cel         *celCheck
	exceptions  []*exception
	// computesQueries is set where it runs a query that is not written out in it, and so may read anything.
	computesQueries bool
}

func (c *compiler) rule(path string, spec ruleSpec, described finding.Rule) *rule {
	c.ruleName = spec.Name
	c.declared = nil
	c.used = nil
	validate := spec.Validate
	r := &rule{Rule: described, matcher: c.matcher(path, spec.Match, spec.Exclude)}
	r.context = c.context(path+".context", spec.Context)
	r.preconditions = c.conditions(path+".preconditions", spec.Preconditions)
	if countTrue(validate.Pattern != nil, validate.AnyPattern != nil, validate.Deny != nil, len(validate.ForEach) > 0,
		validate.PodSecurity != nil, validate.CEL != nil, len(validate.Manifests) > 0) != 1 {
		c.failf(path+".validate", "it needs exactly one of pattern, anyPattern, deny, foreach, podSecurity, cel and manifests")
	}
	if len(spec.CELPreconditions) > 0 && validate.CEL == nil {
		c.failf(path+".celPreconditions", "they go only with validate.cel")
	}
	switch {
	case c.err != nil:
	case validate.PodSecurity != nil:
		r.podSecurity = c.podSecurity(path+".validate.podSecurity", validate.PodSecurity)
	case validate.CEL != nil:
		r.cel = c.cel(path, spec)
	case len(validate.Manifests) == 0:
		r.check = c.check(path+".validate", validate.checkSpec, 0)
		r.message = c.text(path+".validate.message", strings.TrimSpace(validate.Message))
	}
	c.checkNames()
	if c.err == nil {
		r.assess()
	}
	return r
}

func countTrue(facts ...bool) int {
	return len(slices.DeleteFunc(facts, func(fact bool) bool { return !fact }))
}
