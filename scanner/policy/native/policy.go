package native

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// PolicySpec is the spec of an AuditPolicy.
type PolicySpec struct {
	Advice `json:",inline"`
	// RequiresCluster is set for a policy that checks for something missing, which files cannot show.
	RequiresCluster bool                   `json:"requiresCluster"`
	Match           Match                  `json:"match"`
	Variables       []admissionv1.Variable `json:"variables"`
	Rules           []RuleSpec             `json:"rules"`
}

// Advice is what a policy says of its findings. A rule's own overrides the policy's.
type Advice struct {
	Severity    string   `json:"severity"`
	Description string   `json:"description"`
	Remediation string   `json:"remediation"`
	Caution     string   `json:"caution"`
	Controls    []string `json:"controls"`
}

// RuleSpec is one rule: a CEL expression, or a JMESPath with a condition.
type RuleSpec struct {
	Name              string `json:"name"`
	Advice            `json:",inline"`
	Condition         `json:",inline"`
	Expression        string `json:"expression"`
	Message           string `json:"message"`
	MessageExpression string `json:"messageExpression"`
	// ItemsExpression gives a list of strings: what offends within the object.
	ItemsExpression string `json:"itemsExpression"`
	// PatchExpression gives a list of JSONPatch that would clear the finding.
	PatchExpression string `json:"patchExpression"`
}

type auditPolicy struct {
	name            string
	requiresCluster bool
	matcher         *matcher
	checks          *celeval.Checks
	rules           []rule
	lookups         []lookupCall
	// literals are what the policy spells out, and the paths that it can get from podSpecPath.
	literals *policy.Texts
}

type rule struct {
	finding.Rule
	*celeval.Validation
	condition *condition // set for a JMESPath rule, whose Validation then always fails
	items     *celeval.Expression
	patch     *celeval.Expression
}

func (l *Language) compile(d *document.Document) (policy.Policy, error) {
	spec, err := DecodeSpec[PolicySpec](d)
	if err != nil {
		return nil, err
	}
	if len(spec.Rules) == 0 {
		return nil, document.Fieldf("spec", "it needs at least one of rules")
	}
	p := &auditPolicy{name: d.Name, requiresCluster: spec.RequiresCluster}
	p.matcher, err = compileMatch(spec.Match)
	if err != nil {
		return nil, err
	}
	dialect, err := l.dialect()
	if err != nil {
		return nil, err
	}
	p.checks, err = dialect.NewProgram().CompileChecks("spec", "CREATE", celeval.Spec{Variables: spec.Variables})
	if err != nil {
		return nil, err
	}
	shared, err := spec.over("spec", finding.Rule{Severity: finding.Medium, Reason: p.matcher.unauditable})
	if err != nil {
		return nil, err
	}
	for i, given := range spec.Rules {
		if err := p.addRule(fmt.Sprintf("spec.rules[%d]", i), given, shared); err != nil {
			return nil, err
		}
	}
	p.literals = policy.NewTexts(p.checks.Literals(), "/spec/jobTemplate/template")
	return policy.Bounded(p), nil
}

// over lays the advice over what a rule has so far.
func (a Advice) over(path string, r finding.Rule) (finding.Rule, error) {
	if a.Severity != "" {
		r.Severity = finding.Severity(a.Severity)
		if r.Severity.Rank() == 0 {
			return r, document.Fieldf(path+".severity", "%q is none of critical, high, medium, low and info", a.Severity)
		}
	}
	for _, control := range a.Controls {
		if !regexp.MustCompile(`^[^:\s]+:\S`).MatchString(control) {
			return r, document.Fieldf(path+".controls", "%q is not of the form framework:id, as in cis:5.2.2", control)
		}
	}
	if len(a.Controls) > 0 {
		r.Controls = a.Controls
	}
	r.Description = cmp.Or(a.Description, r.Description)
	r.Remediation = cmp.Or(a.Remediation, r.Remediation)
	r.Caution = cmp.Or(a.Caution, r.Caution)
	return r, nil
}

func (p *auditPolicy) addRule(path string, given RuleSpec, shared finding.Rule) (err error) {
	switch {
	case !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(given.Name):
		return document.Fieldf(path+".name", "a rule needs a name of letters, digits, dots and dashes")
	case slices.ContainsFunc(p.rules, func(other rule) bool { return other.Rule.Name == given.Name }):
		return document.Fieldf(path+".name", "%q names two rules", given.Name)
	case (given.Expression == "") == (given.Condition == Condition{}):
		return document.Fieldf(path, "a rule needs either expression, or path and condition")
	}
	var r rule
	r.Rule, err = given.over(path, shared)
	if err != nil {
		return err
	}
	validation := admissionv1.Validation{Expression: given.Expression, Message: given.Message, MessageExpression: given.MessageExpression}
	if given.Expression == "" {
		r.condition, err = compileCondition(path, given.Condition)
		if err != nil {
			return err
		}
		validation.Expression = "false"
		validation.Message = cmp.Or(given.Message, "failed condition: "+given.String())
	}
	r.Validation, err = p.checks.CompileValidation(path, validation)
	if err != nil {
		return err
	}
	if given.ItemsExpression != "" {
		r.items, err = p.checks.Compile(given.ItemsExpression, nil)
		if err == nil && !r.items.MayGive(cel.ListType(cel.StringType)) {
			err = fmt.Errorf("%s must give a list of strings", celeval.Quote(given.ItemsExpression))
		}
		if err != nil {
			return &document.FieldError{Path: path + ".itemsExpression", Err: err}
		}
	}
	if given.PatchExpression != "" {
		r.patch, err = p.checks.Compile(given.PatchExpression, celeval.PatchType())
		if err != nil {
			return &document.FieldError{Path: path + ".patchExpression", Err: err}
		}
	}
	calls, err := lookupCalls(p.checks.Uses(celeval.AtRest{Unknown: true}, r.Expression, r.MessageExpression, r.items, r.patch))
	if err != nil {
		return &document.FieldError{Path: path + ".expression", Err: err}
	}
	r.Validation.Name = given.Name
	description := r.Description
	r.Rule = r.Describe(r.Rule)
	r.Description = cmp.Or(description, r.Description)
	p.rules = append(p.rules, r)
	p.lookups = append(p.lookups, calls...)
	p.checks.Validations = append(p.checks.Validations, r.Validation)
	return nil
}

func (p *auditPolicy) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{Policy: finding.Policy{Name: p.name, Kind: PolicyKind}, Concerns: p.matcher.types.Concerns, Lookups: p.matcher.Lookups(catalog)}
	reads := p.matcher.Reads()
	var items, patches []*celeval.Expression
	for _, r := range p.rules {
		if p.requiresCluster && !catalog.HoldsAll {
			r.State = finding.NotAuditable
			r.Reason = "it checks for something missing, which needs a live cluster"
		}
		if r.condition != nil {
			reads.Add(r.condition.reads)
		}
		plan.Rules = append(plan.Rules, r.Rule)
		items = append(items, r.items)
		patches = append(patches, r.patch)
	}
	plan.Targets = policy.Targets(catalog, p.matcher.types.ReadVersion, func(t *snapshot.Type, version string) policy.Target {
		target := p.checks.Target(t, version, reads)
		at := celeval.AtRest{Kind: t.Kind, Operation: "CREATE"}
		// A replica may borrow another's message. Its items must be its own, as a finding has those of all.
		ofItems := p.checks.Uses(at, items...)
		target.VerdictFields.Add(ofItems.ObjectReads())
		target.LookupFields.Add(ofItems.LookupReads())
		target.MessageFields.Add(p.checks.Uses(at, patches...).ObjectReads())
		return target
	})
	if p.checks.ReadsNamespace() || p.checks.Uses(celeval.AtRest{Unknown: true}, slices.Concat(items, patches)...).Roots["namespaceObject"] != nil {
		plan.Lookups = append(plan.Lookups, policy.NamespaceLookup(catalog)...)
	}
	plan.Warnings = p.unknownKinds(catalog)
	for _, call := range p.lookups {
		if t := catalog.Resource(call.resource); t != nil {
			if call.namespace.OwnName && !slices.ContainsFunc(plan.Targets, func(t policy.Target) bool { return !t.Type.IsNamespace() }) {
				call.namespace.OwnNamespace = true
			}
			plan.Lookups = append(plan.Lookups, call.namespace.Lookup(t, t.Versions[0]))
		} else if scheme.Scheme.IsGroupRegistered(call.resource.Group) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("it looks up %q, which is no resource here; write the plural and its group, as in deployments.apps", call.resource))
		}
	}
	plan.Settle(catalog.HasRequests)
	return plan
}

// unknownKinds warns of a kind that only a built-in group could have, and does not, or that is
// another's plural or short name.
func (p *auditPolicy) unknownKinds(catalog *snapshot.Catalog) []string {
	var warnings []string
	for _, entry := range p.matcher.types.Entries {
		isBuiltin := !entry.HasGroup("example.com") && slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool {
			return entry.HasGroup(t.Group) && scheme.Scheme.IsGroupRegistered(t.Group)
		})
		for _, kind := range entry.Kinds {
			mistaken := isBuiltin || slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool { return entry.HasGroup(t.Group) && t.AnswersTo(kind) })
			if mistaken && kind != "*" && !slices.ContainsFunc(catalog.Types, func(t *snapshot.Type) bool { return t.Kind == kind && entry.HasGroup(t.Group) }) {
				warnings = append(warnings, fmt.Sprintf("it matches the kind %q, which its apiGroups do not have", kind))
			}
		}
	}
	return warnings
}

func (p *auditPolicy) Judge(in *policy.Input) policy.Verdict {
	if verdict, matched := p.matcher.Check(in); !matched {
		return verdict
	}
	bindings := celeval.Bindings{Input: in, Object: in.Content(), AuditOperation: "CREATE", Extra: extras(in)}
	return p.checks.Evaluate(bindings, func(run *celeval.Run) policy.Verdict {
		return p.checks.Validate(in, celeval.All, func(i int) *policy.Violation { return p.rules[i].check(run, p.literals) })
	})
}

func (r *rule) check(run *celeval.Run, literals *policy.Texts) *policy.Violation {
	if r.condition != nil {
		holds, err := r.condition.holds(run.Input.Content(), run.Allow)
		if err != nil {
			return &policy.Violation{Rule: r.Rule.Name, Result: finding.Error, Message: err.Error()}
		}
		if holds {
			return nil
		}
	}
	violation := run.Check(r.Validation)
	if violation == nil || violation.Result == finding.Error {
		return violation
	}
	if r.items != nil {
		items, err := run.Strings(r.items)
		if err != nil { // With no items, an exception or a baseline that lists some would cover the finding.
			items = []string{"(unknown)"}
			violation.Message += "; its items are unknown: " + err.Error()
		}
		violation.Items = policy.BoundItems(items)
	}
	if r.patch != nil {
		violation.Patch = r.patchFor(run, literals)
	}
	return violation
}

// patchFor is nil where the patch cannot be made, or would repeat a value of the object.
func (r *rule) patchFor(run *celeval.Run, literals *policy.Texts) []finding.Operation {
	value, err := run.EvalForEncoding(r.patch)
	if err != nil {
		return nil
	}
	steps, _ := celeval.PatchSteps(value) // There are none where it fails.
	var operations []finding.Operation
	for _, step := range steps {
		operations = append(operations, finding.Operation{Op: step.Op, Path: step.Path, Value: step.Value})
	}
	return policy.NewScreen(run.Object, literals, policy.NewTexts(run.Input.Object.Namespace)).Patch(operations)
}
