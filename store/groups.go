package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Grouping is what the findings of a group share. A group spans clusters.
type Grouping string

// The groupings.
const (
	PerObject Grouping = "object"
	PerRule   Grouping = "rule"
)

// Group sums up the findings on one object, or those of one rule.
type Group struct {
	// Resource is set in a group by object, and Policy and Rule in one by rule.
	Resource finding.Resource `json:"resource,omitzero"`
	Policy   string           `json:"policy,omitempty"`
	Rule     string           `json:"rule,omitempty"`
	// Severity is the worst among the findings, and FirstOpenedAt the start of the oldest one's age.
	Severity      finding.Severity `json:"severity"`
	FirstOpenedAt time.Time        `json:"firstOpenedAt"`
	// Open includes Excepted and Overdue.
	Open     int `json:"open"`
	Excepted int `json:"excepted"`
	Overdue  int `json:"overdue"`
	// Objects counts an object once, in however many clusters it is.
	Objects int `json:"objects"`
	// Rules come worst first.
	Rules    []string `json:"rules"`
	Clusters []string `json:"clusters"`
	// Teams holds "" where a finding has no team.
	Teams []string `json:"teams"`
}

// GroupPage is one page of groups.
type GroupPage struct {
	Groups []Group
	// Total counts the groups of the whole list.
	Total int
	Paging
}

type groupRow struct {
	keyed
	Namespace, Name, Kind, Policy, Rule string
	SeverityOrder                       int16
	FirstOpenedAt                       time.Time
	Open, Excepted, Overdue, Total      int
}

// columns identify a group, and have the order of its name.
func (g Grouping) columns() ([]string, error) {
	switch g {
	case PerObject:
		return []string{"namespace", "name", "kind"}, nil
	case PerRule:
		return []string{"policy", "rule"}, nil
	}
	return nil, badInput("group", "%q is neither object nor rule", g)
}

// Groups returns a page of the findings that are open, or were at f.At, in groups.
func (r Reader) Groups(ctx context.Context, f Filter, by Grouping, sort Sort, page Page) (found GroupPage, err error) {
	columns, err := by.columns()
	if err != nil {
		return found, err
	}
	leads := map[Sort]run{
		Worst: ascending("severity_order"), Sort(by): ascending(columns...), SortCount: ascending("open"), SortAge: descending("first_opened_at"),
	}
	o, err := sort.order(string(by)+"s", leads, ascending("severity_order"), descending("open"), ascending(columns...))
	if err != nil {
		return found, err
	}
	key := strings.Join(columns, ", ")
	list := listing{order: o, query: func(q *question, s *statement) string {
		return `SELECT * FROM (
			SELECT ` + key + `, min(severity_order) AS severity_order, min(first_opened_at) AS first_opened_at, count(*) AS open,
				count(*) FILTER (WHERE excepted) AS excepted, count(*) FILTER (WHERE overdue) AS overdue, count(*) OVER () AS total` +
			q.open(s) + ` GROUP BY ` + key + `) groups WHERE true`
	}}
	found.Groups = []Group{}
	found.Paging, err = readPage(ctx, r, f, page, list, func(q *question, rows []groupRow) error {
		for _, row := range rows {
			found.Total = row.Total
			found.Groups = append(found.Groups, Group{
				Resource: finding.Resource{Kind: row.Kind, Namespace: row.Namespace, Name: row.Name}, Policy: row.Policy, Rule: row.Rule,
				Severity: severityOf(row.SeverityOrder), FirstOpenedAt: row.FirstOpenedAt, Open: row.Open, Excepted: row.Excepted, Overdue: row.Overdue,
			})
		}
		return q.addMembers(ctx, columns, found.Groups)
	})
	return found, err
}

func (g *Group) column(name string) string {
	return map[string]string{"namespace": g.Resource.Namespace, "name": g.Resource.Name, "kind": g.Resource.Kind, "policy": g.Policy, "rule": g.Rule}[name]
}

type membersRow struct {
	Place, Objects int
	// Rules have the order of a severity before their names, which sorts them.
	Rules, Teams []string
	ClusterIDs   []int32
}

// addMembers fills in the lists of a page's groups. For every group of a fleet, they would take seconds.
func (q *question) addMembers(ctx context.Context, columns []string, groups []Group) error {
	var s statement
	key := strings.Join(columns, ", ")
	lists := mapped(columns, func(column string) string {
		return s.arg(mapped(groups, func(g Group) string { return g.column(column) })) + `::text[]`
	})
	members := q.open(&s)
	for i, column := range columns {
		members += ` AND ` + column + ` = ANY (` + lists[i] + `)`
	}
	sql := `
		SELECT place, count(DISTINCT concat_ws('/', kind, namespace, name)) AS objects, array_agg(DISTINCT cluster_id) AS cluster_ids,
			array_agg(DISTINCT team) AS teams,
			array_agg(DISTINCT severity_order || ' ' || CASE WHEN rule IN ('', policy) THEN policy ELSE policy || '/' || rule END) AS rules
		FROM (SELECT cluster_id, namespace, name, kind, policy, rule, team, severity_order` + members + `) members
		JOIN unnest(` + strings.Join(lists, ", ") + `) WITH ORDINALITY wanted (` + key + `, place) USING (` + key + `) GROUP BY place`
	rows, _ := q.tx.Query(ctx, sql, s.args...)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByName[membersRow])
	for _, row := range found {
		g := &groups[row.Place-1]
		g.Objects = row.Objects
		for _, ranked := range row.Rules {
			_, rule, _ := strings.Cut(ranked, " ")
			if !slices.Contains(g.Rules, rule) {
				g.Rules = append(g.Rules, rule)
			}
		}
		g.Teams = row.Teams
		g.Clusters = slices.Sorted(slices.Values(mapped(row.ClusterIDs, q.nameOf)))
	}
	return err
}

// RuleCount is the number of a rule's open findings in one cluster.
type RuleCount struct {
	Cluster, PolicyKind, Policy, Rule string
	Open                              int
}

// RuleCounts counts the findings that are open, or were at f.At.
func (r Reader) RuleCounts(ctx context.Context, f Filter) (counts []RuleCount, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		var s statement
		var c RuleCount
		var cluster int32
		sql := `SELECT cluster_id, policy_kind, policy, rule, count(*)` + q.open(&s) + ` GROUP BY 1, 2, 3, 4`
		return forEach(ctx, q.tx, sql, s.args, []any{&cluster, &c.PolicyKind, &c.Policy, &c.Rule, &c.Open}, func() {
			c.Cluster = q.nameOf(cluster)
			counts = append(counts, c)
		})
	})
	return counts, err
}
