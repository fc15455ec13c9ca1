// Package scanner runs one audit: snapshot, judge, roll up, apply exceptions.
package scanner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// Policies gives each scan its policy set. It may read policies from the source into the snapshot.
type Policies interface {
	Load(ctx context.Context, source snapshot.Source, snap *snapshot.Snapshot, now time.Time) (*policy.Set, error)
}

// Options say what to scan and how to report it.
type Options struct {
	// Namespaces are the only ones to scan; empty is all.
	Namespaces []string
	// ClusterName chooses the exceptions where no Cluster is given, as for an explanation or a fix.
	ClusterName string
	// NoRollup reports each object itself and not its top owner.
	NoRollup bool
	// TeamLabels are tried in order on the object, and then on its namespace.
	TeamLabels []string
	// SkipPolicies names policies to leave out, each with or without its kind.
	SkipPolicies []string
	// StoreResources names resources to read although no policy does, so that they are stored whole.
	StoreResources []string
	// NoReuse judges every object afresh and whole. It changes no answer, and tests hold it to that.
	NoReuse bool
	// Now defaults to time.Now.
	Now func() time.Time
	// Progress hears of each stage as it starts.
	Progress func(stage string)
}

// Cluster names what is scanned. The UID goes into every fingerprint.
type Cluster struct {
	UID, Name string
	// OpenKinds are the kinds that findings are open on. The scan looks for such owners even where
	// no workload names one any more, to tell whether they are gone.
	OpenKinds []schema.GroupKind
	// LastScanAt is when the last recorded scan began. A pod that is gone and is older than that has
	// been judged, perhaps by another replica.
	LastScanAt time.Time
	// Intake is that of the last recorded scan.
	Intake finding.Intake
}

// Scanner audits one source, again and again. It keeps the last scan's verdicts, and judges anew
// only what changed or rests on something that did. It runs one scan at a time.
type Scanner struct {
	source   snapshot.Source
	policies Policies
	options  Options
	earlier  reuse
	// tops has the last scan's top owners, for the pods that outlive them.
	tops  map[controllerID]owner
	scans int64
}

// scan is one run.
type scan struct {
	options *Options
	cluster Cluster
	world   *policy.World
	snap    *snapshot.Snapshot
	plan    *plan
	owners  *owners
	rows    map[schema.GroupVersionResource][]*row
	groups  map[objectKey]*group
	tops    map[controllerID]owner
	// findings are those of all groups, in order.
	findings []*finding.Finding
	// idle has the owners of objects that were left out as idle.
	idle map[objectKey]bool
}

// New makes a scanner.
func New(source snapshot.Source, policies Policies, options Options) *Scanner {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	options.Namespaces = slices.Compact(slices.Sorted(slices.Values(options.Namespaces)))
	options.SkipPolicies = slices.Compact(slices.Sorted(slices.Values(options.SkipPolicies)))
	return &Scanner{source: source, policies: policies, options: options}
}

// Scan audits the source as it is now. It fails only where there is no result at all.
func (s *Scanner) Scan(ctx context.Context, cluster Cluster) (*finding.Result, error) {
	result, _, err := s.ScanAndShow(ctx, cluster)
	return result, err
}

// ScanAndShow is Scan, and also gives the objects that it read, for storing. It gives none where the
// source has several parts, since rival overlays do not make one cluster.
func (s *Scanner) ScanAndShow(ctx context.Context, cluster Cluster) (*finding.Result, *stored.Seen, error) {
	var parts []*stored.Seen
	result, err := s.inParts(func() (*finding.Result, error) {
		run, err := s.prepare(ctx, cluster)
		if err != nil {
			return nil, err
		}
		o := &s.options
		parts = append(parts, &stored.Seen{
			Snapshot: run.snap, Owners: run.ownersWithTeams, Namespaces: o.Namespaces, TeamLabels: o.TeamLabels, Named: o.StoreResources,
		})
		return s.complete(ctx, run)
	})
	if len(parts) != 1 {
		return result, nil, err
	}
	return result, parts[0], err
}

// prepare finds out what there is to do, and reads nothing but policies.
func (s *Scanner) prepare(ctx context.Context, cluster Cluster) (*scan, error) {
	now := s.options.Now()
	s.options.Progress("Loading policies")
	snap, err := s.source.Discover(ctx)
	if err != nil {
		return nil, err
	}
	set, err := s.policies.Load(ctx, s.source, snap, now)
	if err != nil {
		return nil, err
	}
	s.scans++
	run := &scan{options: &s.options, cluster: cluster, snap: snap}
	run.plan = s.earlier.planFor(set, snap.Catalog, cmp.Or(cluster.Name, s.options.ClusterName), &s.options)
	run.world = &policy.World{Context: ctx, Source: s.source, Snapshot: snap, Now: now, Scan: s.scans}
	run.world.Find = run.find
	run.world.Team = run.teamOf
	run.world.Record = run.record()
	return run, nil
}

// read fills the snapshot: first with what the policies need, and then with the owners that those objects name.
func (s *Scanner) read(ctx context.Context, run *scan) {
	s.options.Progress("Reading objects")
	s.source.Read(ctx, run.snap, run.plan.needs)
	run.owners = &owners{index: newIndex(run.snap), disabled: s.options.NoRollup, earlier: s.tops}
	if run.plan.rollsUp {
		s.source.Read(ctx, run.snap, run.owners.customOwnerNeeds(&s.options, run.cluster.OpenKinds))
		run.owners.index = newIndex(run.snap)
	}
	if needs := run.reportedKindNeeds(); len(needs) > 0 {
		s.source.Read(ctx, run.snap, needs)
		run.owners.index = newIndex(run.snap)
	}
	run.world.TopOwner = func(object *snapshot.Object) finding.Resource { return run.owners.top(object).resource() }
}

func (s *Scanner) complete(ctx context.Context, run *scan) (*finding.Result, error) {
	s.read(ctx, run)
	s.options.Progress("Judging objects")
	run.judge(&s.earlier)
	run.rollUp(&s.earlier)
	if err := context.Cause(ctx); err != nil {
		return nil, err // Verdicts that were cut short must not be kept.
	}
	result := run.result()
	result.Unjudged = run.proof().unjudged
	result.FinishedAt = s.options.Now().UTC()
	s.earlier = reuseOf(run)
	s.tops = run.tops
	return result, nil
}

// Survey is the policy set as it applies to a source, with nothing judged.
type Survey struct {
	Policies []finding.Policy
	Gaps     []finding.Gap
	Warnings []string
	// Needs is all that a scan would read, policies aside.
	Needs   []snapshot.Need
	Catalog *snapshot.Catalog
}

// Survey loads and plans the policies.
func (s *Scanner) Survey(ctx context.Context) (*Survey, error) {
	run, err := s.prepare(ctx, Cluster{})
	if err != nil {
		return nil, err
	}
	survey := &Survey{Policies: []finding.Policy{}, Gaps: run.plan.gaps(), Warnings: slices.Concat(run.plan.set.Warnings, run.plan.warnings), Needs: run.plan.needs, Catalog: run.snap.Catalog}
	for _, p := range run.plan.policies {
		if p.Relay == nil || !p.Relay.Idle {
			survey.Policies = append(survey.Policies, p.Policy)
		}
	}
	return survey, nil
}
