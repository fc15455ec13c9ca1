package fleet

import (
	"slices"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

// The verdicts on an object, the mildest first.
const (
	pass     = "pass"
	excepted = "excepted"
	fail     = "fail"
	erred    = "error"
)

func worse(a, b string) string {
	order := []string{pass, excepted, fail, erred}
	return order[max(0, slices.Index(order, a), slices.Index(order, b))]
}

// comparison pairs an object with a policy name that both sets have. The policies that only one set
// has are compared together, under the empty name: a policy that moves to another language may get a new one.
type comparison struct {
	resource finding.Resource
	policy   string
}

// side is the result of one of the two policy sets, with every verdict that is not a pass.
type side struct {
	*finding.Result
	pairedAs func(policy string) string
	verdicts map[comparison]string
}

func newSide(result, other *finding.Result) *side {
	paired := map[string]string{}
	for _, p := range result.Policies {
		if slices.ContainsFunc(other.Policies, func(q finding.Policy) bool { return q.Name == p.Name }) {
			paired[p.Name] = p.Name
		}
	}
	s := &side{Result: result, pairedAs: func(policy string) string { return paired[policy] }, verdicts: map[comparison]string{}}
	for _, f := range result.Findings {
		verdict := string(f.Result)
		if f.Exception != nil {
			verdict = excepted
		}
		s.verdicts[s.comparisonOf(f)] = worse(s.verdicts[s.comparisonOf(f)], verdict)
	}
	return s
}

func (s *side) comparisonOf(f *finding.Finding) comparison {
	resource := f.Resource
	resource.APIVersion = resource.Group() // Two policies may read one object in different versions.
	return comparison{resource, s.pairedAs(f.Policy)}
}

// verdictOn is empty where a gap hides whether the object of a finding passes.
func (s *side) verdictOn(c comparison, resource finding.Resource) string {
	if verdict := s.verdicts[c]; verdict != "" {
		return verdict
	}
	if slices.ContainsFunc(s.Policies, func(p finding.Policy) bool { return s.pairedAs(p.Name) == c.policy && s.Unjudged(p, resource) }) {
		return ""
	}
	return pass
}

// differences gives the findings on the objects whose verdicts differ: the draft's, or where the draft
// passes or excepts an object, the current ones that would go.
func differences(draftResult, currentResult *finding.Result) []report.Entry {
	draft := newSide(draftResult, currentResult)
	current := newSide(currentResult, draftResult)
	var entries []report.Entry
	for _, own := range []*side{draft, current} {
		for _, f := range own.Findings {
			c := own.comparisonOf(f)
			change := report.VerdictChange{Current: current.verdictOn(c, f.Resource), Draft: draft.verdictOn(c, f.Resource)}
			shown := draft
			if change.Draft == pass || change.Draft == excepted && change.Current != pass {
				shown = current
			}
			if own == shown && change.Current != change.Draft && change.Current != "" && change.Draft != "" {
				entries = append(entries, report.Entry{Finding: f, Cluster: own.Cluster, Verdicts: change})
			}
		}
	}
	return entries
}
