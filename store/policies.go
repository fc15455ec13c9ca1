package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// Policy is a policy as it was in force in one cluster.
type Policy struct {
	finding.Policy
	Cluster string `json:"cluster"`
	// Namespaces lists the only namespaces in which it was applied, and is empty for all.
	Namespaces []string `json:"namespaces,omitempty"`
	// LeftOut names the rules that the last scan to apply it lacked. JudgedAt is then theirs.
	LeftOut []string `json:"leftOut,omitempty"`
	// Since is when it took this form, and JudgedAt the time of the scan that its counts rest on.
	Since    time.Time `json:"since"`
	JudgedAt time.Time `json:"judgedAt"`
}

// Policies lists the policies in force in f.Clusters at f.At, by name and cluster, narrowed to
// f.Policies. A reader with a team limit sees those under which its teams have open findings,
// without their counts, source or namespaces.
func (r Reader) Policies(ctx context.Context, f Filter) (policies []Policy, err error) {
	policies = []Policy{}
	err = r.ask(ctx, Filter{Clusters: f.Clusters, Policies: f.Policies, At: f.At}, func(q *question) error {
		var s statement
		sql := `
			SELECT cluster, policy_kind, policy, state, reason, source, partial, namespaces, matched, failed, rules, since, judged_at, passed_over
			FROM assay_v1.policies_at(` + s.arg(orLatest(q.At)) + `) WHERE cluster_id = ANY (` + s.arg(q.clusterIDs()) + `)`
		if q.Policies != nil {
			sql += ` AND policy = ANY (` + s.arg(q.Policies) + `)`
		}
		if q.limited {
			sql += ` AND (cluster_id, policy COLLATE "C") IN (SELECT cluster_id, policy` + q.open(&s) + ` GROUP BY 1, 2)`
		}
		var p Policy
		var rules []byte
		return forEach(ctx, q.tx, sql+` ORDER BY policy COLLATE "C", policy_kind, cluster COLLATE "C"`, s.args,
			[]any{&p.Cluster, &p.Kind, &p.Name, &p.State, &p.Reason, &p.Source, &p.Partial, &p.Namespaces, &p.Matched, &p.Failed, &rules, &p.Since, &p.JudgedAt, &p.PassedOver},
			func() {
				var stored []storedRule
				_ = json.Unmarshal(rules, &stored) // a field that one cluster wrote wrongly must not fail the fleet's list
				for _, rule := range stored {
					if p.Rules = append(p.Rules, rule.Rule); rule.LeftOut {
						p.LeftOut = append(p.LeftOut, rule.Name)
					}
				}
				if q.limited {
					p.Matched, p.Failed, p.Source, p.Namespaces, p.PassedOver = 0, 0, "", nil, nil
					for i := range p.Rules {
						p.Rules[i].Judged = 0
					}
				}
				policies, p = append(policies, p), Policy{}
			})
	})
	return policies, err
}

// Exception is an exception as it was loaded in one cluster.
type Exception struct {
	finding.ExceptionUse
	Cluster string `json:"cluster"`
}

// Exceptions lists the exceptions loaded in f.Clusters at f.At, expired ones too, the first to
// expire first. If the filter names namespaces, policies, severities or teams, or the reader has
// a team limit, it lists those that cover such findings, and Matched counts only these. A
// reader with a team limit is not told their source.
func (r Reader) Exceptions(ctx context.Context, f Filter) (exceptions []Exception, err error) {
	exceptions = []Exception{}
	f = Filter{Clusters: f.Clusters, Namespaces: f.Namespaces, Policies: f.Policies, Severities: f.Severities, Teams: f.Teams, At: f.At}
	err = r.ask(ctx, f, func(q *question) error {
		var s statement
		matched, from := "matched", `assay_v1.exceptions_at(`+s.arg(orLatest(q.At))+`) e`
		if q.limited || len(q.Severities)+len(slices.Concat(q.Namespaces, q.Policies, q.Teams)) > 0 {
			matched = "covered"
			from += ` JOIN (SELECT cluster_id, exception_name AS name, count(*) AS covered` + q.open(&s) + ` AND excepted GROUP BY 1, 2) c USING (cluster_id, name)`
		}
		sql := `SELECT cluster, name, reason, owner, expires_at, source, ` + matched + ` FROM ` + from + `
			WHERE cluster_id = ANY (` + s.arg(q.clusterIDs()) + `) ORDER BY expires_at, name COLLATE "C", cluster COLLATE "C"`
		var e Exception
		return forEach(ctx, q.tx, sql, s.args, []any{&e.Cluster, &e.Name, &e.Reason, &e.Owner, nullableTime{&e.Expires}, &e.Source, &e.Matched},
			func() {
				if q.limited {
					e.Source = ""
				}
				exceptions = append(exceptions, e)
			})
	})
	return exceptions, err
}
