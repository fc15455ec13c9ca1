// Package fix proves and merges the patches for each object, and gives them as a diff, as commands,
// as a Kustomize component, or as edits to files.
package fix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Fix is what can be done about the findings on one object.
type Fix struct {
	Resource finding.Resource  `json:"resource"`
	Location *finding.Location `json:"location,omitempty"`
	// Source applies the object, and would undo a patch that is not made there too.
	Source finding.Resource `json:"source,omitzero"`
	// Patch is all the fixes as one. It turns Before, the object as given, into After. For an object
	// that Kustomize builds, those two are its manifest.
	Patch  []finding.Operation `json:"patch"`
	Before map[string]any      `json:"-"`
	After  map[string]any      `json:"-"`
	Fixed  []Remedy            `json:"fixed"`
	Left   []Remedy            `json:"left"`

	object *snapshot.Object
}

// Remedy names a finding. The note is a caution where it is fixed, and else why it is not.
type Remedy struct {
	Policy   string           `json:"policy"`
	Rule     string           `json:"rule"`
	Severity finding.Severity `json:"severity"`
	Note     string           `json:"note,omitempty"`
}

// Options choose the findings to fix. An empty list chooses all.
type Options struct {
	Policies   []string
	Rules      []string
	Severities []finding.Severity
	// Safe leaves every fix that can change how an object behaves.
	Safe bool
}

func (o Options) chooses(key scanner.ProblemKey, severity finding.Severity) bool {
	f := &finding.Finding{PolicyKind: key.PolicyKind, Policy: key.Policy, Rule: key.Rule, Instance: key.Instance}
	return (len(o.Policies) == 0 || slices.ContainsFunc(o.Policies, f.HasPolicy)) &&
		(len(o.Rules) == 0 || slices.ContainsFunc(o.Rules, f.HasRule)) &&
		(len(o.Severities) == 0 || slices.Contains(o.Severities, severity))
}

func (o Options) choosesFinding(f *finding.Finding) bool {
	return f.Exception == nil && o.chooses(scanner.KeyOf(f), f.Severity)
}

// Unknown warns of each chosen policy and rule that the scan did not have, as a misspelt one fixes nothing.
func (o Options) Unknown(result *finding.Result) []string {
	var policies, rules, warnings []string
	for _, policy := range result.Policies {
		policies = append(policies, policy.Name, finding.QualifiedName(policy.Kind, policy.Name))
		for _, rule := range policy.Rules {
			rules = append(rules, rule.Name)
		}
	}
	for _, f := range result.Findings {
		rules = append(rules, f.Rule, f.RuleName())
	}
	for _, name := range o.Policies {
		if !slices.Contains(policies, name) {
			warnings = append(warnings, fmt.Sprintf("--policy: this scan has no policy %q", name))
		}
	}
	for _, name := range o.Rules {
		switch {
		case slices.Contains(rules, name):
		case slices.Contains(policies, name):
			warnings = append(warnings, fmt.Sprintf("--rule: %q is a policy, not a rule; use --policy", name))
		default:
			warnings = append(warnings, fmt.Sprintf("--rule: this scan has no rule %q", name))
		}
	}
	return warnings
}

// Plan scans, and works out one patch for each object that has chosen findings which are not excepted.
func Plan(ctx context.Context, s *scanner.Scanner, options Options) (*finding.Result, []Fix, error) {
	result, trials, err := s.Trials(ctx)
	if err != nil {
		return nil, nil, err
	}
	trials = slices.DeleteFunc(trials, func(t *scanner.Trial) bool { return !slices.ContainsFunc(t.Findings, options.choosesFinding) })
	fixes := parallel.Map(trials, func(t *scanner.Trial) Fix { return planOne(t, options) })
	slices.SortStableFunc(fixes, func(a, b Fix) int {
		return cmp.Or(cmp.Compare(a.Resource.Namespace, b.Resource.Namespace), cmp.Compare(a.Resource.String(), b.Resource.String()),
			cmp.Compare(a.Resource.APIVersion, b.Resource.APIVersion))
	})
	leaveDisputed(fixes)
	return result, fixes, context.Cause(ctx)
}

func planOne(t *scanner.Trial, options Options) Fix {
	fix := Fix{Resource: t.Resource, Patch: []finding.Operation{}, Fixed: []Remedy{}, Left: []Remedy{}, object: t.Object}
	findings := slices.DeleteFunc(slices.Clone(t.Findings), func(f *finding.Finding) bool { return !options.choosesFinding(f) })
	slices.SortFunc(findings, finding.Compare)
	if len(findings) > 0 {
		fix.Source = findings[0].Origin.Source
	}
	if reason := obstacle(t.Object); reason != "" {
		for _, f := range findings {
			fix.Left = append(fix.Left, remedy(f, reason))
		}
		return fix
	}
	m := newMerger(t, options)
	before := m.problems
	m.improve()
	fix.Before = t.Content()
	fix.After = m.content
	if m.source != nil {
		fix.Before = sourceOf(t.Object)
		fix.After = m.source
	}
	fix.Patch = append(fix.Patch, m.patch...)
	if t.Object.Origin != nil {
		fix.Location = &t.Object.Origin.Location
	}
	for _, f := range findings {
		key := scanner.KeyOf(f)
		was, inObject := before[key]
		_, remains := m.problems[key]
		switch {
		case inObject && !remains:
			fix.Fixed = append(fix.Fixed, remedy(f, was.Caution))
		case inObject:
			fix.Left = append(fix.Left, remedy(f, cmp.Or(m.refused[key], "no mechanical remedy. "+f.Remediation)))
		case f.Pods > 0 || !t.Repeated: // Otherwise it is another copy's.
			fix.Left = append(fix.Left, remedy(f, "the template is not the cause: its pods are older than it, or something else changes them"))
		}
	}
	return fix
}

const reportedByAnother = "another scanner reported it, and gives no patch; 'assay scan' shows its remedy"

func remedy(f *finding.Finding, note string) Remedy {
	if len(f.Sightings) > 0 {
		note = reportedByAnother
	}
	return Remedy{Policy: f.Policy, Rule: f.RuleName(), Severity: f.Severity, Note: note}
}

// obstacle says why the object cannot be patched at all.
func obstacle(object *snapshot.Object) string {
	switch {
	case object == nil:
		return "the pods belong to an owner that was not read; change what it puts into them"
	case object.Request() != nil:
		return "the object is part of an AdmissionReview"
	case object.Origin == nil:
		return InPlaceObstacle(object.Resource())
	case object.Origin.Rendering != nil:
		return object.Origin.Rendering.Uneditable
	}
	return ""
}

// InPlaceObstacle says why a cluster takes no patch for an object, and is empty where it does.
func InPlaceObstacle(r finding.Resource) string {
	if r.APIVersion == "v1" && r.Kind == "Pod" || r.Group() == "batch" && r.Kind == "Job" {
		return "a " + r.Kind + " cannot be changed in place; fix its manifest with 'assay fix -f', and create it again"
	}
	return ""
}
