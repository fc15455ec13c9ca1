package scanner

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Explanation is what every policy says of one object.
type Explanation struct {
	Resource finding.Resource `json:"resource"`
	// ReportedOn is the top owner, where the object has one.
	ReportedOn *finding.Resource `json:"reportedOn,omitempty"`
	Policies   []Account         `json:"policies"`
}

// Account is one policy's verdict on the object.
type Account struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Matched bool   `json:"matched"`
	// Verdict is pass, fail, error, not-matched or not-checked, or the state of a policy that did not run.
	Verdict string `json:"verdict"`
	// Reason is the criterion that missed, or why there is no verdict.
	Reason string `json:"reason,omitempty"`
	// Judged names the rules that were evaluated.
	Judged []string `json:"judged,omitempty"`
	// Findings are those on the object, or on the owner that it rolls up into.
	Findings []*finding.Finding `json:"findings,omitempty"`
}

// Explain scans, and accounts for each object of that kind and name in the scanned namespaces.
// The kind is a kind or a resource name, in any letter case, with or without its group.
func (s *Scanner) Explain(ctx context.Context, kind, name string) ([]Explanation, *finding.Result, error) {
	explanations, result, err := s.ExplainEach(ctx, func(t *snapshot.Type) bool { return t.AnswersTo(kind) }, func(o *snapshot.Object) bool {
		return o.Name == name || o.Series() == name
	})
	if err == nil && len(explanations) == 0 {
		err = fmt.Errorf("found no %s named %q; check the kind, the name and -n", kind, name)
	}
	return explanations, result, err
}

// ExplainEach scans, and accounts for the chosen objects of the chosen types.
func (s *Scanner) ExplainEach(ctx context.Context, ofType func(*snapshot.Type) bool, chosen func(*snapshot.Object) bool) ([]Explanation, *finding.Result, error) {
	run, err := s.prepare(ctx, Cluster{})
	if err != nil {
		return nil, nil, err
	}
	var objects []*snapshot.Object
	for _, t := range run.snap.Catalog.Types {
		if !ofType(t) {
			continue
		}
		needs := inScope(t, t.Versions[0], s.options.Namespaces)
		s.source.Read(ctx, run.snap, needs)
		for _, need := range needs {
			if err := run.snap.Table(need).Err; err != nil {
				return nil, nil, fmt.Errorf("%s: %w", need, err)
			}
			objects = append(objects, objectsOf(run.snap, t, need)...)
		}
	}
	objects = slices.DeleteFunc(objects, func(o *snapshot.Object) bool { return !chosen(o) })
	if len(objects) == 0 {
		return nil, nil, nil
	}
	result, err := s.complete(ctx, run)
	if err != nil {
		return nil, nil, err
	}
	explanations := make([]Explanation, len(objects))
	for i, object := range objects {
		explanations[i] = run.explain(object)
	}
	return explanations, result, nil
}

func (s *scan) explain(object *snapshot.Object) Explanation {
	explanation := Explanation{Resource: object.Resource(), Policies: []Account{}}
	top := s.owners.top(object)
	if top.key != keyOf(object) {
		explanation.ReportedOn = new(top.resource())
	}
	g := s.groups[top.key]
	if g == nil {
		g = &group{}
	}
	for _, entry := range s.plan.policies {
		if entry.Relay != nil {
			explanation.Policies = append(explanation.Policies, s.relayedAccounts(entry, g, top.resource())...)
			continue
		}
		account := Account{Name: entry.Name, Kind: entry.Kind, Verdict: string(entry.State), Reason: entry.Reason}
		if entry.State == finding.Evaluated {
			j := s.judgementOn(object, entry, g)
			account.describe(j)
			for _, rule := range entry.Rules {
				if rule.State == finding.Evaluated && j.Judged(rule.Name) {
					account.Judged = append(account.Judged, rule.Name)
				}
			}
			if account.Verdict == "pass" && len(account.Judged) == 0 {
				account.Matched, account.Verdict, account.Reason = false, "not-checked", "none of its rules applies to this object"
			}
			for _, f := range g.findings {
				if f.Policy == entry.Name && f.PolicyKind == entry.Kind && (explanation.ReportedOn == nil || j.Breaks(f.Rule)) {
					account.Findings = append(account.Findings, f)
				}
			}
		}
		explanation.Policies = append(explanation.Policies, account)
	}
	return explanation
}

// judgementOn takes the scan's own judgement, and else asks the policy why it has none.
func (s *scan) judgementOn(object *snapshot.Object, entry *planned, g *group) *judgement {
	for _, r := range g.members {
		if j := r.judgementOf(entry.member.Policy, 0); j != nil && keyOf(r.object) == keyOf(object) && r.object.Origin == object.Origin {
			return j
		}
	}
	if entry.targets(object.Type.GroupKind()) {
		return &judgement{Verdict: policy.Miss("it has finished or wants no pods, and its owner is judged in its place")}
	}
	if in, err := policy.NewInput(s.world, object, fields.Everything()); err == nil {
		if j := (&slot{planned: entry}).evaluate(in); j.Miss != "" && j.Gap == nil {
			return j
		}
	}
	return &judgement{Verdict: policy.Miss("kind")}
}

func (a *Account) describe(j *judgement) {
	switch {
	case j.Gap != nil:
		a.Verdict, a.Reason = "not-checked", j.Gap.Subject+": "+j.Gap.Reason
	case j.Miss != "":
		a.Verdict, a.Reason = "not-matched", j.Miss
	case slices.ContainsFunc(j.Violations, func(v policy.Violation) bool { return v.Result == finding.Fail }):
		a.Matched, a.Verdict = true, string(finding.Fail)
	case len(j.Violations) > 0:
		a.Matched, a.Verdict = true, string(finding.Error)
	default:
		a.Matched, a.Verdict = true, "pass"
	}
}
