// Package priority says what to fix first. It ranks objects by plain facts, taken in a fixed order:
//
//  1. the severity of a path that starts at the object, so that any path comes before all else
//  2. whether it is exposed and has a fixable critical vulnerability, or else has a critical or high finding
//  3. its exposure
//  4. the worst goal that it reaches, and then the fewest steps to that
//  5. its worst finding
//
// Ties go by cluster, namespace, kind and name. Excepted findings do not count.
package priority

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// Most is how many objects a list has at most.
const Most = 10

// LeastOfAPath is an urgency that every path has, and no other finding.
const LeastOfAPath = 1_000_000

// Urgency writes the facts about a finding as the digits of one number, so that the database can
// keep the order in an index. An object ranks by its most urgent finding. The number is stored, and
// is never shown.
func Urgency(f *finding.Finding) int32 {
	const longestPath = 99
	var path, serious, nearness int
	if f.Path != nil {
		path = f.Severity.Rank()
	}
	if f.Severity.AtLeast(finding.High) {
		serious = 1
	}
	if wayIn(f) != "" {
		serious = 2
	}
	if f.Reaches != "" {
		nearness = longestPath - min(f.Steps, longestPath)
	}
	return int32(path*LeastOfAPath + serious*100_000 + f.Exposure.Rank()*10_000 + f.Reaches.Rank()*1_000 + nearness*10 + f.Severity.Rank())
}

// wayIn names a fixable critical vulnerability of an exposed workload, if the finding is one or has one on its path.
func wayIn(f *finding.Finding) string {
	switch {
	case f.Exposure != "" && f.IsFixableCritical():
		return f.Rule
	case f.Path != nil && len(f.Path.Vulnerabilities) > 0:
		return f.Path.Vulnerabilities[0]
	}
	return ""
}

// Priority is one object in the list.
type Priority struct {
	Cluster  string           `json:"cluster,omitempty"`
	Resource finding.Resource `json:"resource"`
	Team     string           `json:"team"`
	// Severity is that of its worst finding.
	Severity finding.Severity `json:"severity"`
	Why      string           `json:"why"`
	// Fingerprints are those of its findings, the most urgent first.
	Fingerprints []string `json:"fingerprints"`
	// OpenedAt is that of its oldest finding, where there is a history.
	OpenedAt time.Time `json:"openedAt,omitzero"`
	// Rules has a short name for each of Fingerprints.
	Rules []string `json:"-"`
	// Lead is its most urgent finding.
	Lead *finding.Finding `json:"-"`
}

// Ranker takes findings in any order. Its zero value is ready.
type Ranker struct{ objects map[objectID]*object }

type objectID struct{ cluster, namespace, kind, name, group string }

type object struct {
	objectID
	lead     *finding.Finding
	urgency  int32
	worst    finding.Severity
	openedAt time.Time
	findings []entry
}

type entry struct {
	urgency           int32
	rule, fingerprint string
}

// Add takes in a finding, unless it is excepted. Without a history, the time is zero.
func (r *Ranker) Add(cluster string, f *finding.Finding, openedAt time.Time) {
	if f.Exception != nil {
		return
	}
	if r.objects == nil {
		r.objects = map[objectID]*object{}
	}
	id := objectID{cluster, f.Resource.Namespace, f.Resource.Kind, f.Resource.Name, f.Resource.Group()}
	o := r.objects[id]
	if o == nil {
		o = &object{objectID: id, lead: f, openedAt: openedAt}
		r.objects[id] = o
	}
	urgency := Urgency(f)
	if urgency > o.urgency || urgency == o.urgency && finding.Compare(f, o.lead) < 0 {
		o.lead = f
		o.urgency = urgency
	}
	if openedAt.Before(o.openedAt) {
		o.openedAt = openedAt
	}
	if f.Severity.AtLeast(o.worst) {
		o.worst = f.Severity
	}
	o.findings = append(o.findings, entry{urgency, shortName(f), f.Fingerprint})
}

// shortName is the rule where its name says what is wrong, and else the policy.
func shortName(f *finding.Finding) string {
	if f.PolicyKind == "PodSecurity" || f.PolicyKind == finding.VulnerabilityKind || f.Path != nil {
		return f.Rule
	}
	return f.Policy
}

// Len is the number of objects so far.
func (r *Ranker) Len() int { return len(r.objects) }

// Top lists the first objects. It is never nil.
func (r *Ranker) Top(most int) []Priority {
	ranked := slices.SortedFunc(maps.Values(r.objects), func(a, b *object) int {
		if order := cmp.Compare(b.urgency, a.urgency); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.kind, b.kind),
			cmp.Compare(a.name, b.name), cmp.Compare(a.group, b.group))
	})
	priorities := []Priority{}
	for _, o := range ranked[:min(len(ranked), most)] {
		p := Priority{Cluster: o.cluster, Resource: o.lead.Resource, Team: o.lead.Team, Severity: o.worst, Why: o.why(), OpenedAt: o.openedAt, Lead: o.lead}
		slices.SortFunc(o.findings, func(a, b entry) int {
			return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.rule, b.rule), cmp.Compare(a.fingerprint, b.fingerprint))
		})
		for _, e := range o.findings {
			p.Fingerprints = append(p.Fingerprints, e.fingerprint)
			p.Rules = append(p.Rules, e.rule)
		}
		priorities = append(priorities, p)
	}
	return priorities
}

// why gives in one line the facts that put the object in its place.
func (o *object) why() string {
	f := o.lead
	var facts []string
	if risk := Describe(f.Risk); risk != "" {
		facts = append(facts, risk)
	}
	if id := wayIn(f); id != "" {
		facts = append(facts, id+" is critical and has a fix")
	}
	if len(o.findings) == 1 {
		facts = append(facts, fmt.Sprintf("1 %s finding (%s)", f.Severity, shortName(f)))
	} else {
		facts = append(facts, fmt.Sprintf("%d findings, led by %s (%s)", len(o.findings), shortName(f), f.Severity))
	}
	return strings.Join(facts, "; ")
}

// Describe puts a risk in words. It is empty where there is none.
func Describe(risk finding.Risk) string {
	var facts []string
	switch risk.Exposure {
	case finding.Internet:
		facts = append(facts, "exposed to the internet")
	case finding.Network:
		facts = append(facts, "exposed to the network")
	}
	goal := map[finding.Goal]string{finding.ClusterAdmin: "cluster-admin", finding.Node: "root on a node", finding.Secrets: "every Secret"}[risk.Reaches]
	switch {
	case goal == "":
	case risk.Steps == 1:
		facts = append(facts, "reaches "+goal+" in 1 step")
	default:
		facts = append(facts, fmt.Sprintf("reaches %s in %d steps", goal, risk.Steps))
	}
	return strings.Join(facts, " and ")
}
