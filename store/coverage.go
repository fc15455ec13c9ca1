package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// Coverage is what an answer about the history rests on.
type Coverage struct {
	coverage.Coverage
	// Recorded has what the database knows of each of Clusters, in the same order. For a past moment
	// both leave out those that were added later, unless they are named.
	Recorded []Cluster `json:"-"`
	// Asked is the filter as it was assessed.
	Asked coverage.Question `json:"-"`
}

// Coverage gathers what the scans checked, and has coverage.Assess say how far that covers a filter.
// A reader with a team limit gets the same status as any other, and fewer details.
// The clusters' policies may be incomplete.
func (r Reader) Coverage(ctx context.Context, f Filter) (Coverage, error) {
	return r.coverage(ctx, f, false)
}

// CoverageWithPolicies is Coverage with every policy of every cluster.
func (r Reader) CoverageWithPolicies(ctx context.Context, f Filter) (Coverage, error) {
	return r.coverage(ctx, f, true)
}

func (r Reader) coverage(ctx context.Context, f Filter, everyPolicy bool) (c Coverage, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		c.Recorded = slices.DeleteFunc(append([]Cluster{}, q.clusters...), q.wasAddedLater)
		c.Asked, err = q.coverageQuestion(ctx)
		if err != nil {
			return err
		}
		needed, all := c.Asked.Needs()
		scans, err := q.lastScans(ctx, c.Recorded, needed, all || everyPolicy)
		c.Coverage = coverage.Assess(scans, c.Asked)
		return err
	})
	for i, assessed := range c.Clusters {
		recorded := &c.Recorded[i]
		recorded.Health = assessed.Health
		recorded.Error = assessed.Error
		recorded.Gaps = append([]finding.Gap{}, assessed.Gaps...)
		if r.everything || len(assessed.Gaps) == 0 {
			recorded.GapCount = new(len(assessed.Gaps))
		}
		if len(assessed.Gaps) > 0 {
			recorded.Status = finding.Partial
		}
	}
	return c, err
}

// wasAddedLater is true for a cluster that the question does not name, and that had no scan by its past moment.
func (q *question) wasAddedLater(c Cluster) bool {
	return q.Clusters == nil && !q.At.IsZero() && q.scansSeen == nil && c.ScanID == 0 && c.FailedAt.IsZero() && !q.At.Before(c.KeptFrom)
}

// Clusters is Coverage's list of clusters.
func (r Reader) Clusters(ctx context.Context, f Filter) ([]Cluster, error) {
	c, err := r.Coverage(ctx, f)
	return c.Recorded, err
}

// lastScans gives a swept cluster only the needed policies and those that were not evaluated, unless all are wanted.
func (q *question) lastScans(ctx context.Context, clusters []Cluster, needed []string, all bool) ([]coverage.Scan, error) {
	gaps, err := q.gaps(ctx, mapped(clusters, func(c Cluster) scanID { return scanID{c.id, c.ScanID} }))
	if err != nil {
		return nil, err
	}
	intakes, err := q.intakes(ctx, clusters)
	if err != nil {
		return nil, err
	}
	var inFull, inPart []int32
	for _, c := range clusters {
		if all || !c.swept {
			inFull = append(inFull, c.id)
		} else {
			inPart = append(inPart, c.id)
		}
	}
	byCluster, err := q.policiesNotRun(ctx, inPart)
	add := func(clusterIDs []int32, names []string) {
		var policies []Policy
		if err == nil && len(clusterIDs) > 0 {
			policies, err = q.policies(ctx, clusterIDs, names, "true", &statement{})
		}
		for _, p := range policies {
			byCluster[p.clusterID] = append(byCluster[p.clusterID], p)
		}
	}
	add(inFull, nil)
	if len(needed) > 0 {
		add(inPart, needed)
	}
	return mapped(clusters, func(c Cluster) coverage.Scan {
		return coverage.Scan{
			Cluster: c.Name, Health: c.Health, ScannedAt: c.ScannedAt, Stale: c.Stale, FailedAt: c.FailedAt, Error: c.Error,
			Gaps: gaps[scanID{c.id, c.ScanID}], Namespaces: c.namespaces, Excluded: c.excluded, PoliciesUnread: c.policiesUnread,
			TeamsLeftOut: c.teamsLeftOut, Swept: c.swept && !all, Intake: intakes[c.id],
			Policies: mapped(byCluster[c.id], func(p Policy) finding.Policy {
				// In the history of the first version, a policy can have been applied to less than its cluster's last scan.
				p.Partial = p.Partial || len(p.Namespaces) > 0 && !slices.Equal(p.Namespaces, c.namespaces)
				return p.Policy
			}),
		}
	}), err
}

// policiesNotRun gives only the kind and the name of each, by cluster.
func (q *question) policiesNotRun(ctx context.Context, clusterIDs []int32) (map[int32][]Policy, error) {
	byCluster := map[int32][]Policy{}
	p := Policy{Policy: finding.Policy{State: finding.NotEvaluated}}
	return byCluster, forEach(ctx, q.tx, `
		SELECT cluster_id, policy_kind, policy FROM assay_v1.policies_not_run
		WHERE cluster_id = ANY ($1) AND since <= $2 AND (until IS NULL OR until > $2)`, []any{clusterIDs, orLatest(q.At)},
		[]any{&p.clusterID, &p.Kind, &p.Name}, func() { byCluster[p.clusterID] = append(byCluster[p.clusterID], p) })
}

func (q *question) coverageQuestion(ctx context.Context) (asked coverage.Question, err error) {
	asked = coverage.Question{Namespaces: q.Namespaces, Teams: q.Teams, Policies: q.Policies, Rules: q.Rules, Category: q.Category, WithholdDetails: q.limited}
	asked.AboutRisk = len(q.Exposures)+len(q.Reaches) > 0
	asked.UnknownNamespaces, err = q.unseen(ctx, "namespace", q.Namespaces)
	if err != nil {
		return asked, err
	}
	asked.UnknownTeams, err = q.unseen(ctx, "team", q.Teams)
	if q.askedTeams == nil && len(asked.UnknownTeams) < len(q.Teams) {
		asked.UnknownTeams = nil // A viewer's other teams may simply have nothing in these clusters.
	}
	return asked, err
}

// unseen lists the names of namespaces or teams that no scan of the clusters had come across.
func (q *question) unseen(ctx context.Context, kind string, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, _ := q.tx.Query(ctx, `
		SELECT asked FROM unnest(@names::text[]) asked WHERE asked <> '' AND NOT EXISTS (
			SELECT FROM assay_v1.seen WHERE cluster_id = ANY (@clusters) AND kind = @kind AND name = asked AND since <= @at)`,
		pgx.NamedArgs{"names": names, "clusters": q.clusterIDs(), "kind": kind, "at": orLatest(q.At)})
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
