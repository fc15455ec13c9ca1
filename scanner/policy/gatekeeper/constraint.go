package gatekeeper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/defaults"
)

// ruleName is the one rule of a constraint. A violation has no identity but its message, which may
// name a pod, so all of an object's violations make one finding.
const ruleName = "violation"

type constraintDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		Match             matchSpec      `json:"match"`
		Parameters        any            `json:"parameters"`
		EnforcementAction string         `json:"enforcementAction"`
		ScopedActions     []scopedAction `json:"scopedEnforcementActions"`
	} `json:"spec"`
	Status any `json:"status"`
}

type scopedAction struct {
	Action string `json:"action"`
	Points []struct {
		Name string `json:"name"`
	} `json:"enforcementPoints"`
}

type constraint struct {
	kind, name string
	rule       finding.Rule
	matcher    *matcher
	engine     engine
	// expansions are those that lead, at once or through others, to a kind that it matches.
	expansions []*expansion
	// annotated is set where an annotation gives the severity, which no enforcement action then changes.
	annotated bool
}

func compileConstraint(d *document.Document, t *template, configs []*document.Document, expansions []*expansion) (policy.Policy, error) {
	var given constraintDocument
	if err := policy.Decode(d, &given); err != nil {
		return nil, err
	}
	actions, err := given.auditActions()
	if err != nil {
		return nil, err
	}
	if len(actions) == 0 {
		return policy.Listing(d, finding.NotAuditable, "its scopedEnforcementActions leave out audit.gatekeeper.sh").Compile()
	}
	c := &constraint{kind: d.Kind, name: d.Name}
	annotations := map[string]string{}
	maps.Copy(annotations, t.annotations)
	maps.Copy(annotations, given.Metadata.Annotations)
	c.rule, err = policy.Annotated(annotations)
	if err != nil {
		return nil, err
	}
	c.rule.Name = ruleName
	c.annotated = c.rule.Severity != ""
	c.rule.Severity = cmp.Or(c.rule.Severity, policy.SeverityOfActions(actions...))
	c.matcher, err = compileMatch(given.Spec.Match, configs)
	if err != nil {
		return nil, err
	}
	if c.matcher.generated {
		c.expansions = leadingTo(expansions, c.matcher.types.HasKind)
	}
	if !c.matcher.original && len(c.expansions) == 0 {
		return policy.Listing(d, finding.NotAuditable, "its match.source is Generated, and no ExpansionTemplate generates a kind that it matches").Compile()
	}
	var content map[string]any
	if err := d.Decode(&content); err != nil {
		return nil, err
	}
	defaults.ApplySchema(content["spec"], t.spec)
	c.engine, err = t.with(content)
	return policy.Bounded(c), err
}

// auditActions returns the enforcement actions that hold in an audit.
func (d *constraintDocument) auditActions() ([]string, error) {
	switch action := cmp.Or(d.Spec.EnforcementAction, "deny"); action {
	case "deny", "dryrun", "warn":
		return []string{action}, nil
	case "scoped":
	default:
		return nil, document.Fieldf("spec.enforcementAction", "%q is none of deny, dryrun, warn and scoped", action)
	}
	var actions []string
	for _, scoped := range d.Spec.ScopedActions {
		for _, point := range scoped.Points {
			if point.Name == "audit.gatekeeper.sh" || point.Name == "*" {
				actions = append(actions, scoped.Action)
			}
		}
	}
	return actions, nil
}

func (c *constraint) Plan(catalog *snapshot.Catalog) policy.Plan {
	lookups, unauditable, never := c.engine.plan(catalog)
	rule := c.rule
	rule.Reason = unauditable
	if never {
		rule.State = finding.NotAuditable
	}
	plan := policy.Plan{
		Policy:  finding.Policy{Name: c.name, Kind: c.kind, Rules: []finding.Rule{rule}},
		Lookups: append(lookups, c.matcher.Lookups(catalog)...), Concerns: c.concerns,
	}
	if unauditable == "" {
		plan.Rules = append(plan.Rules, c.engine.LeftOut(c.rule)...)
	}
	versionOf := func(t *snapshot.Type) string { return c.readVersion(t, catalog) }
	plan.Targets = policy.Targets(catalog, versionOf, func(t *snapshot.Type, version string) policy.Target {
		target := c.target(t, judgedVersion(version, catalog), c.matcher.original)
		target.Version = version
		return target
	})
	plan.Settle(catalog.HasRequests)
	return plan
}

func (c *constraint) concerns(group string) bool {
	return c.matcher.original && c.matcher.types.Concerns(group) ||
		slices.ContainsFunc(c.expansions, func(e *expansion) bool { return e.concerns(group) })
}

// readVersion is empty for a type that the constraint neither matches nor expands.
func (c *constraint) readVersion(t *snapshot.Type, catalog *snapshot.Catalog) string {
	if version := c.matcher.types.ReadVersion(t); version != "" && c.matcher.original {
		return version
	}
	for _, version := range t.Versions {
		if len(c.expansionsOf(t, judgedVersion(version, catalog))) > 0 {
			return version
		}
	}
	return ""
}

// judgedVersion is that of the objects which are read in a version. It is empty, for any, where each keeps its own.
func judgedVersion(read string, catalog *snapshot.Catalog) string {
	if catalog.ConvertsVersions {
		return read
	}
	return ""
}

// target reads what the constraint does of an object, if it is to judge that itself, and of all that the object implies.
func (c *constraint) target(t *snapshot.Type, version string, itself bool) policy.Target {
	target := policy.Target{Type: t, VerdictFields: &fields.Set{}, MessageFields: &fields.Set{}, LookupFields: &fields.Set{}}
	if itself && c.matcher.types.HasKind(t) {
		own := c.engine.Target(t, version, c.matcher.Reads())
		target.VerdictFields.Add(own.VerdictFields)
		target.MessageFields.Add(own.MessageFields)
		target.LookupFields.Add(own.LookupFields)
	}
	for _, e := range c.expansionsOf(t, version) {
		implied := c.target(e.generatedType(t), e.generated.Version, true)
		e.addReads(target.VerdictFields, implied.VerdictFields)
		e.addReads(target.MessageFields, implied.MessageFields)
		target.LookupFields.Add(implied.LookupFields)
		target.Implies = true
	}
	return target
}

// Judge makes one finding of the violations of the object, and of all that it implies.
func (c *constraint) Judge(in *policy.Input) policy.Verdict {
	verdict := policy.Miss("source")
	if c.matcher.original {
		verdict = c.judgeAlone(in)
	}
	verdict = c.withImplied(verdict, in)
	if len(verdict.Violations) == 0 {
		return verdict
	}
	if !slices.ContainsFunc(verdict.Violations, func(v policy.Violation) bool { return v.Rule != policy.WholePolicy }) {
		verdict.Violations = verdict.Violations[:1]
		return verdict
	}
	one := policy.Violation{Rule: ruleName, Result: finding.Error}
	var messages []string
	for _, violation := range verdict.Violations {
		messages = append(messages, violation.Message)
		if violation.Result == finding.Fail {
			one.Result = finding.Fail
		}
		if severity := cmp.Or(violation.Severity, c.rule.Severity); severity.AtLeast(one.Severity) {
			one.Severity = severity
		}
	}
	one.Message = strings.Join(slices.Compact(messages), "; ")
	verdict.Violations = []policy.Violation{one}
	return verdict
}

func (c *constraint) judgeAlone(in *policy.Input) policy.Verdict {
	if verdict, matched := c.matcher.Check(in); !matched {
		return verdict
	}
	return c.engine.judge(in)
}
