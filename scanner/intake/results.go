package intake

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// results is the policy that takes in PolicyReports and Reports.
type results struct {
	seed maphash.Seed

	mutex   sync.Mutex
	reports byObject[*policyReport]
}

func (p *results) Plan(catalog *snapshot.Catalog) policy.Plan {
	described := finding.Policy{Name: finding.PolicyReportsPolicy, Kind: finding.PolicyReportKind}
	plan := planFor(PolicyReports, described, catalog, resultSummarizer{}, policyReportKinds()...)
	if plan.Relay == nil {
		return plan
	}
	plan.Relay.Kinds = func(world *policy.World) []schema.GroupKind {
		if reports := p.read(world).reports; len(reports) > 0 || len(world.Record.Intake.Sources) > 0 {
			return reportedKinds(world, reports)
		}
		return nil
	}
	return plan
}

type readResults struct {
	reports []*policyReport
	whole   bool
}

func (p *results) read(world *policy.World) readResults {
	return policy.Shared(world, p, func() (got readResults) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.reports.nextScan()
		got.reports, got.whole = readReports(world, p.Plan(world.Snapshot.Catalog), &p.reports)
		return got
	})
}

// Analyse files each result under the top owner of the object that it names.
func (p *results) Analyse(world *policy.World) *policy.Conclusion {
	got := p.read(world)
	said := &statements{byOwner: map[ownerKey]*reported{}, workloads: &workloads{whole: true}, left: newLeftOut(world.Record), whole: got.whole}
	c := &policy.Conclusion{Relayed: &policy.Relayed{Prove: said.prove}}
	plan := p.Plan(world.Snapshot.Catalog)
	if !plan.Relay.Idle {
		said.workloads = workloadsOf(world)
		said.whole = got.whole && said.workloads.whole
	}
	var broken malformed
	for _, report := range got.reports {
		if problem := said.file(world, report); problem != "" {
			broken.add(report.resource, problem)
		}
	}
	broken.conclude(c)
	counts := newTally(said.left)
	for _, owner := range said.ordered {
		owner.dropOutdated(said.workloads.byKey[keyOf(owner.resource)])
		if counts.add(owner) {
			c.Relayed.Owners = append(c.Relayed.Owners, policy.RelayedOwner{
				Owner: owner.resource, Members: owner.members(), Version: p.versionOf(owner),
				Findings: func() []*finding.Finding { return owner.findings(said.left) },
			})
		}
	}
	c.Relayed.Policies = counts.policies()
	if len(c.Relayed.Policies) == 0 && !plan.Relay.Idle {
		c.Relayed.Policies = []finding.Policy{plan.Policy}
	}
	counts.concludeSources(world, c, got)
	return c
}

func (p *results) versionOf(owner *reported) uint64 {
	var hash maphash.Hash
	hash.SetSeed(p.seed)
	for _, s := range owner.statements {
		maphash.WriteComparable(&hash, s.report.hash)
		maphash.WriteComparable(&hash, s.reference)
	}
	return hash.Sum64()
}

// statements holds the results of all policy reports, by top owner.
type statements struct {
	ordered   []*reported
	byOwner   map[ownerKey]*reported
	workloads *workloads
	left      leftOut
	// whole is set where every report and workload could be read.
	whole bool
}

// reported is a top owner, with the results on it and on the objects that it owns.
type reported struct {
	resource   finding.Resource
	statements []statement
}

// file returns the report's first problem.
func (all *statements) file(world *policy.World, report *policyReport) string {
	first := report.problem
	for _, named := range report.subjects {
		s, exists, problem := locate(world, report, named)
		first = cmp.Or(first, problem)
		if !exists {
			continue
		}
		top := s.about
		if s.object != nil {
			top = world.TopOwner(s.object)
		}
		owner := all.byOwner[keyOf(top)]
		if owner == nil {
			owner = &reported{resource: top}
			all.byOwner[keyOf(top)] = owner
			all.ordered = append(all.ordered, owner)
		}
		owner.statements = append(owner.statements, s)
	}
	return first
}

// dropOutdated leaves out the results on old revisions and finished pods. Their reports stay for as
// long as those objects exist.
func (r *reported) dropOutdated(w *workload) {
	byKind := map[string][]*snapshot.Object{}
	r.statements = slices.DeleteFunc(r.statements, func(s statement) bool {
		if w == nil || s.object == nil || !s.object.Idle {
			return false
		}
		if byKind[s.about.Kind] == nil {
			byKind[s.about.Kind] = w.ofKind(s.about.Kind)
		}
		return !slices.Contains(byKind[s.about.Kind], s.object)
	})
}

func (r *reported) members() (members []*snapshot.Object) {
	for _, s := range r.statements {
		if s.object != nil {
			members = append(members, s.object)
		}
	}
	return members
}

// findings merges the failing results of each check.
func (r *reported) findings(left leftOut) []*finding.Finding {
	type merged struct {
		*finding.Finding
		weight int
	}
	var findings []*finding.Finding
	byCheck := map[check]*merged{}
	for _, s := range r.statements {
		for _, given := range s.results {
			c := given.check.Value()
			if !given.outcome.isFinding() || left.has(c) {
				continue
			}
			f := byCheck[c]
			if f == nil {
				f = &merged{Finding: &finding.Finding{Policy: c.name(), PolicyKind: finding.PolicyReportKind, Rule: c.rule}}
				byCheck[c] = f
				findings = append(findings, f.Finding)
			}
			if severity := given.wording.Value().severity; severity.AtLeast(f.Severity) {
				f.Severity = severity
			}
			if weight := r.weight(s, given); weight > f.weight {
				f.weight = weight
				r.word(f.Finding, s, given)
			}
			if s.item != "" {
				f.Items = append(f.Items, s.item)
			}
			if !slices.ContainsFunc(f.Sightings, s.place().SamePlace) && len(f.Sightings) < mostSightings {
				f.Sightings = append(f.Sightings, s.place())
			}
		}
	}
	disputable := r.disputable()
	for c, f := range byCheck {
		f.Items = policy.BoundItems(f.Items)
		contradicted := contradicting(c, disputable)
		for i := range f.Sightings {
			f.Sightings[i].Contradicted = contradicted
		}
	}
	return findings
}

// mostSightings bounds what one finding remembers.
const mostSightings = 100

// weight chooses whose message a finding gets: first a cluster-wide report's, then the worse outcome's, then the owner's own.
func (r *reported) weight(s statement, given result) int {
	weight := 2 * int(given.outcome)
	if s.isClusterWide() {
		weight += 100
	}
	if s.about == r.resource {
		weight++
	}
	return weight
}

func (r *reported) word(f *finding.Finding, s statement, given result) {
	wording := given.wording.Value()
	f.Result = finding.Fail
	if given.outcome == errored {
		f.Result = finding.Error
	}
	f.Message = cmp.Or(wording.message, "the report gives no message")
	f.Remediation = wording.remediation
	switch {
	case s.about.Kind == "Secret" && s.about.Group() == "":
		f.Message = "the report's message is withheld, as it may quote the Secret"
		f.Remediation = ""
	case s.about != r.resource:
		f.Message = strings.ReplaceAll(f.Message, s.about.Name, r.resource.Name) // It would change at every rollout.
	}
}

// contradicting lists the reports that clear an object of a check while another fails it.
func contradicting(c check, byObject map[finding.Resource][]statement) (ids []string) {
	fails := func(s statement) bool {
		return slices.ContainsFunc(s.results, func(given result) bool { return given.outcome.isFinding() && given.check.Value() == c })
	}
	for _, said := range byObject {
		if !slices.ContainsFunc(said, fails) {
			continue
		}
		for _, s := range said {
			if s.verdictOn(c).Closes() {
				ids = finding.Union(ids, []string{s.report.id})
			}
		}
	}
	return ids
}

// disputable groups the statements on each object that is in several reports. Comparing them takes
// quadratic time, so an object for which a tenant wrote very many is left out.
func (r *reported) disputable() map[finding.Resource][]statement {
	const mostResults = 2000
	byObject := map[finding.Resource][]statement{}
	results := map[finding.Resource]int{}
	for _, s := range r.statements {
		byObject[s.about] = append(byObject[s.about], s)
		results[s.about] += len(s.results)
	}
	maps.DeleteFunc(byObject, func(about finding.Resource, said []statement) bool {
		return len(said) < 2 || results[about] > mostResults
	})
	return byObject
}
