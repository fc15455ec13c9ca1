package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Policy is a policy as it was in force in one cluster.
type Policy struct {
	finding.Policy
	Cluster string `json:"cluster"`
	// Namespaces lists the only namespaces in which it was applied, and is empty for all.
	Namespaces []string `json:"namespaces,omitempty"`
	// Since is when it took this form, and JudgedAt the time of the scan that its counts rest on.
	Since    time.Time `json:"since"`
	JudgedAt time.Time `json:"judgedAt"`

	clusterID      int32
	countsWithheld bool
}

// MarshalJSON leaves out the counts that the reader may not see, since a zero would be false.
func (p Policy) MarshalJSON() ([]byte, error) {
	type plain Policy
	if !p.countsWithheld {
		return json.Marshal(plain(p))
	}
	// A field hides the embedded one of the same name.
	type uncountedRule struct {
		finding.Rule
		Judged *int `json:"judged,omitempty"`
	}
	return json.Marshal(struct {
		plain
		Matched *int            `json:"matched,omitempty"`
		Failed  *int            `json:"failed,omitempty"`
		Rules   []uncountedRule `json:"rules,omitempty"`
	}{plain: plain(p), Rules: mapped(p.Rules, func(rule finding.Rule) uncountedRule { return uncountedRule{Rule: rule} })})
}

type policyAtRow struct {
	ClusterID                                   int32
	Cluster, PolicyKind, Policy, Reason, Source string
	State                                       finding.State
	Partial                                     bool
	Namespaces, PassedOver                      []string
	Matched, Failed                             int
	Rules                                       []byte
	Since, JudgedAt                             time.Time
}

// Policies lists the policies in force in f.Clusters at f.At, by name and cluster, narrowed to
// f.Policies. A reader with a team limit sees those under which its teams have open findings,
// without their counts, source or namespaces.
func (r Reader) Policies(ctx context.Context, f Filter) (policies []Policy, err error) {
	err = r.glance(ctx, Filter{Clusters: f.Clusters, Policies: f.Policies, At: f.At}, func(q *question) error {
		var s statement
		condition := "true"
		if q.limited {
			condition += ` AND (cluster_id, policy_kind COLLATE "C", policy COLLATE "C") IN (SELECT cluster_id, policy_kind, policy` + q.open(&s) + ` GROUP BY 1, 2, 3)`
		}
		policies, err = q.policies(ctx, q.clusterIDs(), q.Policies, condition, &s)
		for i := 0; q.limited && i < len(policies); i++ {
			policies[i].withholdCounts()
		}
		return err
	})
	return policies, err
}

func (p *Policy) withholdCounts() {
	p.Policy = finding.Policy{Name: p.Name, Kind: p.Kind, State: p.State, Reason: p.Reason, Partial: p.Partial, Rules: p.Rules}
	p.Namespaces = nil
	p.countsWithheld = true
	for i := range p.Rules {
		p.Rules[i].Judged = 0
	}
}

func (q *question) policies(ctx context.Context, clusterIDs []int32, names []string, condition string, s *statement) ([]Policy, error) {
	sql := `
		SELECT * FROM assay_v1.policies_in(` + s.arg(orLatest(q.At)) + `, ` + s.arg(clusterIDs) + `, ` + s.arg(names) + `) WHERE ` + condition + `
		ORDER BY policy COLLATE "C", policy_kind, cluster COLLATE "C"`
	rows, _ := q.tx.Query(ctx, sql, s.args...)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByName[policyAtRow])
	return mapped(found, func(r policyAtRow) Policy {
		p := Policy{
			Policy: finding.Policy{
				Name: r.Policy, Kind: r.PolicyKind, State: r.State, Reason: r.Reason, Source: r.Source,
				Matched: r.Matched, Failed: r.Failed, Partial: r.Partial, PassedOver: r.PassedOver,
			},
			Cluster: r.Cluster, Namespaces: r.Namespaces, Since: r.Since, JudgedAt: r.JudgedAt, clusterID: r.ClusterID,
		}
		_ = json.Unmarshal(r.Rules, &p.Rules) // a field that one cluster wrote wrongly must not fail the fleet's list
		return p
	}), err
}
