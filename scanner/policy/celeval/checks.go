package celeval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Spec is the CEL of a policy, in the form that Kubernetes defined and the other languages copy.
type Spec struct {
	Variables       []admissionv1.Variable       `json:"variables"`
	MatchConditions []admissionv1.MatchCondition `json:"matchConditions"`
	Validations     []admissionv1.Validation     `json:"validations"`
}

// Checks is a compiled Spec.
type Checks struct {
	*Program
	// Operation is request.operation for an object at rest.
	Operation   string
	Conditions  []*Expression
	Validations []*Validation
	// Unmatchable says why the conditions cannot be decided for a stored object, if so.
	Unmatchable string
}

// Validation is one expression that must hold.
type Validation struct {
	Name string
	// FormerName is the name that version 0.1 gave it, where that differs.
	FormerName        string
	Expression        *Expression
	Message           string
	MessageExpression *Expression
	// Unauditable says why it has no verdict on a stored object, if so.
	Unauditable string
	// Never is set where an AdmissionReview is not enough either.
	Never bool
	// plainMessage is for a violation without a usable message expression. All violations share it.
	plainMessage string
	// anyValue is set where the expression need only be evaluated without an error.
	anyValue bool
}

// CompileChecks compiles a Spec that stands at a path of its document.
func (p *Program) CompileChecks(path, operation string, spec Spec) (*Checks, error) {
	c := &Checks{Program: p, Operation: operation}
	for i, variable := range spec.Variables {
		if err := p.Define(variable.Name, variable.Expression); err != nil {
			return nil, &document.FieldError{Path: fmt.Sprintf("%s.variables[%d].expression", path, i), Err: err}
		}
	}
	for i, condition := range spec.MatchConditions {
		e, err := p.Compile(condition.Expression, cel.BoolType)
		if err != nil {
			return nil, &document.FieldError{Path: fmt.Sprintf("%s.matchConditions[%d].expression", path, i), Err: err}
		}
		if reason := p.NotAuditable(operation, e, false); reason != "" && c.Unmatchable == "" {
			c.Unmatchable = fmt.Sprintf("match condition %q: %s", condition.Name, reason)
		}
		c.Conditions = append(c.Conditions, e)
	}
	for i, given := range spec.Validations {
		v, err := c.CompileValidation(fmt.Sprintf("%s.validations[%d]", path, i), given)
		if err != nil {
			return nil, err
		}
		c.Validations = append(c.Validations, v)
	}
	nameValidations(c.Validations)
	return c, nil
}

// CompileValidation compiles one validation, without naming or adding it.
func (c *Checks) CompileValidation(path string, given admissionv1.Validation) (*Validation, error) {
	v := &Validation{Message: strings.TrimSpace(given.Message)}
	var err error
	v.Expression, err = c.Compile(given.Expression, cel.BoolType)
	if err != nil {
		return nil, &document.FieldError{Path: path + ".expression", Err: err}
	}
	if given.MessageExpression != "" {
		v.MessageExpression, err = c.Compile(given.MessageExpression, cel.StringType)
		if err != nil {
			return nil, &document.FieldError{Path: path + ".messageExpression", Err: err}
		}
	}
	v.plainMessage = policy.Detach(cmp.Or(v.Message, "failed expression: "+strings.TrimSpace(given.Expression)), policy.MaxMessageBytes)
	v.Unauditable = cmp.Or(c.Unmatchable, c.NotAuditable(c.Operation, v.Expression, true))
	v.Never = c.NeedsAuthorizer(append(slices.Clip(c.Conditions), v.Expression)...)
	return v, nil
}

// AddAnnotation adds an audit annotation. It is no violation, but the server refuses an object for
// an error in one. It counts only beside a validation with a verdict, and where it has one itself.
func (c *Checks) AddAnnotation(path string, given admissionv1.AuditAnnotation) error {
	e, err := c.Compile(given.ValueExpression, nil)
	if err != nil {
		return &document.FieldError{Path: path, Err: err}
	}
	if c.NotAuditable(c.Operation, e, true) == "" && slices.ContainsFunc(c.Validations, func(v *Validation) bool { return v.Unauditable == "" }) {
		c.Validations = append(c.Validations, &Validation{
			Name: "annotation-" + given.Key, Expression: e, Message: "The audit annotation " + given.Key + " must have no error.", anyValue: true,
		})
	}
	return nil
}

// appliesTo reports whether the validation can have a verdict on the input.
func (v *Validation) appliesTo(in *policy.Input) bool {
	return !v.Never && (v.Unauditable == "" || in.Object.Request() != nil)
}

// Describe fills in a rule for the validation, on top of what the policy says of all its rules.
func (v *Validation) Describe(rule finding.Rule) finding.Rule {
	rule.Name = v.Name
	rule.FormerName = v.FormerName
	rule.Description = cmp.Or(v.Message, rule.Description, "Must hold: "+Quote(v.Expression.Source))
	rule.Reason = cmp.Or(rule.Reason, v.Unauditable)
	if v.Never {
		rule.State = finding.NotAuditable
		rule.Reason = cmp.Or(v.Unauditable, "it asks the authorizer, which only an API server has")
	}
	return rule
}

// Usage is what the conditions and the auditable validations use on a kind, and then what their
// messages use. An empty kind is any.
func (c *Checks) Usage(kind string) (verdicts, messages Usage) {
	forVerdicts := slices.Clone(c.Conditions)
	var forMessages []*Expression
	for _, v := range c.Validations {
		if v.Unauditable == "" {
			forVerdicts = append(forVerdicts, v.Expression)
			forMessages = append(forMessages, v.MessageExpression)
		}
	}
	at := AtRest{Kind: kind, Operation: c.Operation}
	return c.Uses(at, forVerdicts...), c.Uses(at, forMessages...)
}

// Target is the target for a type, where matching reads the given fields.
func (c *Checks) Target(t *snapshot.Type, version string, matching *fields.Set) policy.Target {
	verdicts, messages := c.Usage(t.Kind)
	target := policy.Target{Type: t, Version: version, VerdictFields: verdicts.ObjectReads().Add(matching), MessageFields: messages.ObjectReads()}
	target.LookupFields = verdicts.LookupReads()
	if messages.HasLookups() { // A lookup can end in a gap, which changes the verdict.
		target.VerdictFields.Add(target.MessageFields)
	}
	// The analysis has dropped branches for other kinds, but the expressions still test the kind.
	target.VerdictFields.Field("kind")
	return target
}

// ReadsNamespace reports whether an expression needs the object's Namespace.
func (c *Checks) ReadsNamespace() bool {
	verdicts, messages := c.Usage("")
	return verdicts.Roots["namespaceObject"] != nil || messages.Roots["namespaceObject"] != nil
}

// Matches evaluates conditions: any that is false outweighs another's error.
func (r *Run) Matches(conditions []*Expression) (miss string, err error) {
	for _, condition := range conditions {
		holds, failure := r.Holds(condition)
		if failure == nil && !holds {
			return "match condition " + Quote(condition.Source), nil
		}
		err = cmp.Or(err, failure)
	}
	return "", err
}

// Check evaluates a validation, and returns nil where it holds.
func (r *Run) Check(v *Validation) *policy.Violation {
	var err error
	holds := true
	if v.anyValue {
		_, err = r.Eval(v.Expression)
	} else {
		holds, err = r.Holds(v.Expression)
	}
	switch {
	case err != nil:
		return &policy.Violation{Rule: v.Name, Result: finding.Error, Message: err.Error()}
	case holds:
		return nil
	}
	return &policy.Violation{Rule: v.Name, Result: finding.Fail, Message: r.message(v)}
}

// message falls back as the API server does where the message expression gives nothing usable.
func (r *Run) message(v *Validation) string {
	if v.MessageExpression != nil {
		value, _ := r.eval(v.MessageExpression).(types.String)
		text := strings.TrimSpace(string(value))
		if text != "" && len(text) <= celconfig.MaxEvaluatedMessageExpressionSizeBytes && !strings.Contains(text, "\n") {
			return policy.Detach(text, policy.MaxMessageBytes)
		}
	}
	return v.plainMessage
}

// Judge evaluates the conditions and then every validation, as the API server does.
func (c *Checks) Judge(bindings Bindings) policy.Verdict {
	bindings.AuditOperation = c.Operation
	return c.Evaluate(bindings, func(run *Run) policy.Verdict {
		if verdict, matched := c.Admits(run); !matched {
			return verdict
		}
		return c.Validate(run.Input, All, func(i int) *policy.Violation { return run.Check(c.Validations[i]) })
	})
}

// Extent says how many violations a language looks for.
type Extent int

// Kubernetes runs all validations, and Kyverno stops at the first that fails.
const (
	All Extent = iota
	First
)

// Validate calls check with the index of each validation that applies to the input. The verdict
// lists the others as skipped.
func (c *Checks) Validate(in *policy.Input, extent Extent, check func(i int) *policy.Violation) policy.Verdict {
	var verdict policy.Verdict
	for i, v := range c.Validations {
		if !v.appliesTo(in) {
			verdict.Skipped = append(verdict.Skipped, v.Name)
			continue
		}
		if violation := check(i); violation != nil {
			verdict.Violations = append(verdict.Violations, *violation)
			if extent == First {
				break
			}
		}
	}
	return verdict
}

// Admits evaluates the conditions as the API server does, which is without the Namespace. It
// returns the verdict on an object that they do not let through.
func (c *Checks) Admits(run *Run) (policy.Verdict, bool) {
	if len(c.Conditions) == 0 {
		return policy.Verdict{}, true
	}
	if c.Unmatchable != "" && run.Input.Object.Request() == nil {
		return policy.Miss(c.Unmatchable), false
	}
	run.Rebind(func(b *Bindings) { b.NoNamespace = true })
	miss, err := run.Matches(c.Conditions)
	run.Rebind(func(b *Bindings) { b.NoNamespace = false })
	if err != nil {
		return policy.Failed(err), false
	}
	return policy.Miss(miss), miss == ""
}

// LeftOut lists the validations that have no verdict at rest, for a language that reports all the
// others as one rule.
func (c *Checks) LeftOut(shared finding.Rule) []finding.Rule {
	var rules []finding.Rule
	for _, v := range c.Validations {
		if v.Unauditable != "" {
			rules = append(rules, v.Describe(shared))
		}
	}
	return rules
}
