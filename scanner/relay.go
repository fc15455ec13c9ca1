package scanner

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// relayed is what one relay holds against a group.
type relayed struct {
	entry *planned
	policy.RelayedOwner
	// subjects are what an exception has to cover.
	subjects []*snapshot.Object
}

func (r relayed) equal(other relayed) bool {
	return r.entry == other.entry && r.Version == other.Version && slices.Equal(r.subjects, other.subjects)
}

// relays lists the policies that pass on what other scanners found.
func (p *plan) relays() []*planned {
	return slices.DeleteFunc(slices.Clone(p.policies), func(entry *planned) bool { return entry.Relay == nil })
}

// entryOf finds the policy that a finding belongs to. One relay stands for all policies of policy reports.
func (p *plan) entryOf(kind, name string) *planned {
	if kind == finding.PolicyReportKind {
		name = finding.PolicyReportsPolicy
	}
	return p.byName[[2]string{kind, name}]
}

// exceptionsOf lists the exceptions that name a finding's policy.
func (p *plan) exceptionsOf(f *finding.Finding) []policy.Exception {
	if entry := p.entryOf(f.PolicyKind, f.Policy); entry.Relay == nil {
		return entry.exceptions
	}
	var named []policy.Exception
	for _, name := range []string{f.Policy, finding.QualifiedName(f.PolicyKind, f.Policy)} {
		for _, exception := range p.relayedExceptions[name] {
			if exception.NamesRule(f) && !slices.Contains(named, exception) {
				named = append(named, exception)
			}
		}
	}
	return named
}

func (s *scan) record() policy.Record {
	record := policy.Record{Namespaces: s.options.Namespaces, Skipped: s.options.SkipPolicies, Intake: s.cluster.Intake, OpenKinds: s.cluster.OpenKinds}
	for _, entry := range s.plan.policies {
		record.Policies = append(record.Policies, entry.Policy)
	}
	return record
}

// reportedKindNeeds asks for the metadata of the kinds that reports speak of and nothing else has
// read. It shows whose such objects are, and whether they still exist.
func (s *scan) reportedKindNeeds() (needs []snapshot.Need) {
	var kinds []schema.GroupKind
	for _, entry := range s.plan.relays() {
		if entry.Relay.Kinds != nil {
			kinds = append(kinds, entry.Relay.Kinds(s.world)...)
		}
	}
	for _, t := range s.snap.Catalog.Types {
		if !slices.Contains(kinds, t.GroupKind()) {
			continue
		}
		for _, need := range inScope(t, t.Versions[0], s.options.Namespaces) {
			if s.owners.table(objectKey{group: t.Group, kind: t.Kind, namespace: need.Namespace, name: need.Namespace}) == nil {
				need.MetadataOnly = true
				needs = append(needs, need)
			}
		}
	}
	return needs
}

// joinRelayed adds what the relays hold to the groups, and returns the groups that it had to make.
func (s *scan) joinRelayed() (made []*group) {
	for _, entry := range s.plan.relays() {
		for _, held := range s.relayedBy(entry).Owners {
			key := keyOfResource(held.Owner)
			top := owner{key: key, apiVersion: held.Owner.APIVersion}
			var subjects []*snapshot.Object
			for _, member := range held.Members {
				top = s.owners.top(member)
				if !slices.Contains(subjects, top.head) {
					subjects = append(subjects, top.head)
				}
			}
			if subjects == nil {
				subjects = []*snapshot.Object{nil}
			}
			g := s.groups[key]
			if g == nil {
				g = &group{owner: top, namespace: s.owners.find(namespaceKey(key.namespace))}
				s.groups[key] = g
				made = append(made, g)
			}
			g.relayed = append(g.relayed, relayed{entry, held, subjects})
		}
	}
	return made
}

// relayedBy is a relay's conclusion. One that crashed proves nothing, and leaves the record as it is.
func (s *scan) relayedBy(entry *planned) *policy.Relayed {
	if conclusion := s.world.Conclusion(entry.member.Policy); conclusion.Relayed != nil {
		return conclusion.Relayed
	}
	return &policy.Relayed{Intake: s.cluster.Intake, Prove: func(open finding.Open) (finding.CloseReason, []finding.Sighting) {
		return finding.AwaitingReport, open.Sightings
	}}
}

// addRelayed completes the findings that the relays hold against a group, and marks the way in on
// the paths that start there.
func (s *scan) addRelayed(g *group, risk finding.Risk) {
	if len(g.relayed) == 0 {
		return
	}
	exceptions := &exceptionMatcher{scan: s, group: g}
	team := s.team(g)
	own := len(g.findings)
	var origin finding.Origin
	var location *finding.Location
	if g.head != nil {
		origin.Source = SourceOf(g.head)
	}
	if g.head != nil && g.head.Origin != nil {
		location = &g.head.Origin.Location
	}
	var fixable []string
	for _, r := range g.relayed {
		for _, f := range r.Findings() {
			f.Resource = g.resource()
			f.Series = g.series
			f.Team = team
			f.Risk = risk
			f.Origin = origin
			f.Location = location
			f.Fingerprint = f.Key().Fingerprint(s.cluster.UID)
			exceptions.choose(f, s.plan.exceptionsOf(f), r.subjects)
			g.findings = append(g.findings, f)
			if f.IsFixableCritical() && f.Exception == nil {
				fixable = append(fixable, f.Rule)
			}
		}
	}
	slices.Sort(fixable)
	for _, f := range g.findings[:own] {
		if f.Path != nil && f.Exposure != "" && fixable != nil {
			f.Path = f.Path.WithVulnerabilities(fixable)
		}
	}
}

// addIntake puts what the relays say of policies, gaps and coverage in place of their plans.
func (s *scan) addIntake(r *finding.Result, counts *policyCounts) {
	for _, entry := range s.plan.relays() {
		conclusion := s.relayedBy(entry)
		gaps := s.world.Conclusion(entry.member.Policy).Gaps
		unread := s.unreadBy(entry)
		for need, err := range unread {
			if errors.Is(err, snapshot.ErrExcluded) {
				counts.excluded[need.GroupResource().String()] = true
			} else {
				counts.addGap(finding.Gap{Subject: need.String(), Reason: err.Error()})
			}
		}
		for _, gap := range gaps {
			counts.addGap(gap)
		}
		for _, p := range conclusion.Policies {
			p.Source = entry.Source
			p.Partial = counts.policies[entry.index].Partial || len(gaps)+len(unread) > 0
			r.Policies = append(r.Policies, p)
		}
		if conclusion.Intake.Vulnerabilities != nil && !conclusion.Intake.Vulnerabilities.DueAt.IsZero() || len(conclusion.Intake.Sources) > 0 {
			r.Audit.ReportsInUse = finding.Union(r.Audit.ReportsInUse, []string{entry.Relay.Source})
		}
		r.Warnings = append(r.Warnings, conclusion.Warnings...)
		r.Intake.Vulnerabilities = cmp.Or(conclusion.Intake.Vulnerabilities, r.Intake.Vulnerabilities)
		if conclusion.Intake.Sources != nil {
			r.Intake.Sources = conclusion.Intake.Sources
		}
		r.Intake.Malformed = finding.Union(r.Intake.Malformed, conclusion.Intake.Malformed)
	}
	for _, entry := range slices.Backward(s.plan.relays()) {
		r.Policies = slices.Delete(r.Policies, entry.index, entry.index+1)
	}
	slices.SortStableFunc(r.Policies, comparePolicies)
}

func comparePolicies(a, b finding.Policy) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

// unreadBy gives the error for each of a relay's lookups that could not be read.
func (s *scan) unreadBy(entry *planned) map[snapshot.Need]error {
	unread := map[snapshot.Need]error{}
	for _, lookup := range entry.Lookups {
		for _, need := range s.plan.needsOf(entry, lookup, s.options) {
			if err := s.snap.Table(need).Err; err != nil {
				unread[need] = err
			}
		}
	}
	return unread
}

// find is World.Find.
func (s *scan) find(kind schema.GroupKind, namespace, name string) (object *snapshot.Object, known bool) {
	key := objectKey{kind.Group, kind.Kind, namespace, name}
	table := s.owners.table(key)
	return s.owners.find(key), s.snap.Catalog.HoldsReferenced && table != nil && table.Err == nil
}

// teamOf is World.Team.
func (s *scan) teamOf(top finding.Resource) string {
	key := keyOfResource(top)
	g := s.groups[key]
	if g == nil {
		g = &group{owner: owner{key: key, head: s.owners.find(key)}, namespace: s.owners.find(namespaceKey(key.namespace))}
	}
	return s.team(g)
}

// objects lists all that rolls up into the group, whether a policy or another scanner judged it.
func (g *group) objects() (objects []*snapshot.Object) {
	for _, r := range g.members {
		objects = append(objects, r.object)
	}
	for _, r := range g.relayed {
		objects = append(objects, r.Members...)
	}
	return objects
}

// relayedAccounts explains what other scanners say of a top owner.
func (s *scan) relayedAccounts(entry *planned, g *group, top finding.Resource) (accounts []Account) {
	for _, f := range g.findings {
		if f.PolicyKind != entry.Kind {
			continue
		}
		i := slices.IndexFunc(accounts, func(account Account) bool { return account.Name == f.Policy })
		if i < 0 {
			i = len(accounts)
			accounts = append(accounts, Account{Name: f.Policy, Kind: f.PolicyKind, Matched: true, Verdict: string(f.Result)})
		}
		accounts[i].Findings = append(accounts[i].Findings, f)
	}
	covered := s.relayedBy(entry).Intake.Vulnerabilities
	isOfOwner := func(image finding.ImageReport) bool { return image.Resource == top }
	if accounts != nil || covered == nil || !slices.ContainsFunc(covered.Images, isOfOwner) {
		return accounts
	}
	if i := slices.IndexFunc(covered.Lacking, isOfOwner); i >= 0 {
		return []Account{{Name: entry.Name, Kind: entry.Kind, Verdict: "not-checked", Reason: covered.Lacking[i].Image + ": " + covered.Lacking[i].Reason}}
	}
	return []Account{{Name: entry.Name, Kind: entry.Kind, Matched: true, Verdict: "pass"}}
}

// ofRelayed decides what became of an earlier finding that another scanner had reported.
func (p *proof) ofRelayed(entry *planned, open finding.Open) finding.CloseReason {
	object := objectKey{open.Group, open.Kind, open.Namespace, open.Name}
	if len(p.options.Namespaces) > 0 && !slices.Contains(p.options.Namespaces, object.scope()) && p.groups[object] == nil {
		return finding.OutOfScope
	}
	if reason, _ := p.relayed[entry].Prove(open); reason != finding.Unproved {
		return reason
	}
	_, groupIsDown := p.plan.catalog.FailedGroups[object.group]
	table := p.owners.table(object)
	namespaces := p.owners.table(namespaceKey(object.namespace))
	switch {
	case groupIsDown:
	case p.hasMoved(open, object):
		return finding.OutOfScope
	case p.groups[object] != nil || p.owners.find(object) != nil:
	case object.namespace != "" && p.plan.catalog.HoldsAll && namespaces != nil && namespaces.Err == nil && namespaces.Get("", object.namespace) == nil:
		return finding.Deleted
	case open.Series:
		return p.ofIdleSeries(open)
	case p.plan.catalog.Kind(object.group, object.kind) == nil, table != nil && table.Err == nil:
		return finding.Deleted
	}
	return finding.AwaitingReport
}

// uncleared lists the sightings of an earlier finding that no report has cleared.
func (p *proof) uncleared(open finding.Open) []finding.Sighting {
	entry := p.plan.entryOf(open.PolicyKind, open.Policy)
	if entry == nil || entry.Relay == nil {
		return nil
	}
	_, sightings := p.relayed[entry].Prove(open)
	return sightings
}
