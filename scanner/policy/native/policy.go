package native

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"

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
	RequiresCluster bool `json:"requiresCluster"`
	// Revision is raised with a change that lets more objects pass.
	Revision  int                    `json:"revision"`
	Match     PolicyMatch            `json:"match"`
	Variables []admissionv1.Variable `json:"variables"`
	Rules     []RuleSpec             `json:"rules"`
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
	revision        int
	matcher         *matcher
	checks          *celeval.Checks
	rules           []rule
	lookups         []lookupCall
	helpers         []helper
	// paths are those that its lookups spell out.
	paths pathSet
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
	p := &auditPolicy{name: d.Name, requiresCluster: spec.RequiresCluster, revision: spec.Revision}
	p.matcher, err = compileMatch(spec.Match.Match)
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
	if err := p.addMatchExpression(spec.Match.Expression); err != nil {
		return nil, &document.FieldError{Path: matchPath + ".expression", Err: err}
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

func (p *auditPolicy) addMatchExpression(source string) error {
	if source == "" {
		return nil
	}
	condition, err := p.checks.Compile(source, cel.BoolType)
	if err != nil {
		return err
	}
	p.checks.Conditions = append(p.checks.Conditions, condition)
	p.checks.Unmatchable = p.checks.NotAuditable("CREATE", condition, false)
	return p.noteCalls(condition)
}

// noteCalls records what some expressions look up, so that the scan reads it.
func (p *auditPolicy) noteCalls(expressions ...*celeval.Expression) error {
	usage := p.checks.Uses(celeval.AtRest{Unknown: true}, expressions...)
	calls, err := lookupCalls(usage)
	p.lookups = append(p.lookups, calls...)
	p.helpers = append(p.helpers, helpersCalled(usage)...)
	for _, call := range calls {
		if call.path != "" && !p.paths.admit(call.path) {
			return errTooManyPaths()
		}
	}
	return err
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
	if err := p.noteCalls(r.Expression, r.MessageExpression, r.items, r.patch); err != nil {
		return &document.FieldError{Path: path + ".expression", Err: err}
	}
	r.Validation.Name = given.Name
	description := r.Description
	r.Rule = r.Describe(r.Rule)
	r.Description = cmp.Or(description, r.Description)
	p.rules = append(p.rules, r)
	p.checks.Validations = append(p.checks.Validations, r.Validation)
	return nil
}

func (p *auditPolicy) Judge(in *policy.Input) policy.Verdict {
	if verdict, matched := p.matcher.Check(in); !matched {
		return verdict
	}
	if pods := in.CustomPods(); len(pods) > 0 {
		return policy.JudgeEach(pods, func(pod snapshot.CustomPod) policy.Verdict { return p.evaluate(in, pod) })
	}
	return p.evaluate(in, snapshot.CustomPod{})
}

func (p *auditPolicy) evaluate(in *policy.Input, pod snapshot.CustomPod) policy.Verdict {
	bindings := celeval.Bindings{Input: in, Object: in.Content(), AuditOperation: "CREATE", Extra: p.extras(in, pod)}
	return p.checks.Evaluate(bindings, func(run *celeval.Run) policy.Verdict {
		miss, err := run.Matches(p.checks.Conditions)
		if err != nil {
			return policy.Failed(err)
		}
		if miss != "" {
			return policy.Miss(miss)
		}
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
