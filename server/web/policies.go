package web

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

type policiesPage struct {
	Values store.Values
	// Idle policies, and the idle rules of the others, check nothing.
	Evaluated []*policyRow
	Idle      []*idleRow
	// counts are by the policy's qualified name.
	counts map[string]store.Count
}

// Count is the number of a policy's open findings.
func (p *policiesPage) Count(kind, name string) store.Count {
	return p.counts[finding.QualifiedName(kind, name)]
}

// Filter is the name that finds a policy's findings, and those of no other.
func (p *policiesPage) Filter(kind, name string) string {
	return cmp.Or(p.Count(kind, name).Key, finding.QualifiedName(kind, name))
}

// policyRow is one policy across the clusters that evaluate it.
type policyRow struct {
	finding.Policy
	Clusters []string
}

// idleRow is a policy or a rule that is not evaluated, for one reason.
type idleRow struct {
	idleness
	Clusters []string
	// Open counts its findings that are still open in those clusters.
	Open int
}

type idleness struct {
	// Rule is empty where the whole policy is idle.
	Name, Rule, Kind, Reason string
	State                    finding.State
}

// ClusterList is the value of the parameter that chooses the row's clusters.
func (r *idleRow) ClusterList() string { return listOf(r.Clusters) }

func (v *visit) countIdle(ctx context.Context, rows []*idleRow) error {
	if len(rows) == 0 {
		return nil
	}
	filter := v.query.filter
	named := map[string][]*idleRow{}
	for _, row := range rows {
		named[row.Name] = append(named[row.Name], row)
	}
	filter.Policies = slices.Collect(maps.Keys(named))
	counts, err := v.reader.RuleCounts(ctx, filter)
	for _, c := range counts {
		for _, row := range named[c.Policy] {
			if row.Kind == c.PolicyKind && (row.Rule == "" || row.Rule == c.Rule) && slices.Contains(row.Clusters, c.Cluster) {
				row.Open += c.Open
			}
		}
	}
	return err
}

func (v *visit) policies(ctx context.Context) error {
	p := policiesPage{counts: map[string]store.Count{}}
	return v.show(ctx, "policies", "Policies", &p,
		func(ctx context.Context) error {
			policies, err := v.reader.Policies(ctx, v.query.filter)
			if err != nil {
				return err
			}
			p.Evaluated = evaluatedRows(policies)
			p.Idle = idleRows(policies)
			return v.countIdle(ctx, p.Idle)
		},
		func(ctx context.Context) error {
			counts, err := v.reader.Counts(ctx, v.query.filter, store.ByPolicy)
			for _, count := range counts {
				p.counts[finding.QualifiedName(count.PolicyKind, count.Policy)] = count
			}
			return err
		},
		v.loadValues(&p.Values))
}

// evaluatedRows merges policies that come in the order of their names and kinds.
func evaluatedRows(policies []store.Policy) (rows []*policyRow) {
	for _, p := range policies {
		if p.State != finding.Evaluated {
			continue
		}
		if len(rows) == 0 || rows[len(rows)-1].Name != p.Name || rows[len(rows)-1].Kind != p.Kind {
			rows = append(rows, &policyRow{Policy: finding.Policy{Name: p.Name, Kind: p.Kind, Source: p.Source}})
		}
		row := rows[len(rows)-1]
		row.Clusters = append(row.Clusters, p.Cluster)
		row.Matched += p.Matched
		row.Partial = row.Partial || p.Partial
		for _, rule := range p.Rules {
			if rule.State == finding.Evaluated && !slices.ContainsFunc(row.Rules, func(r finding.Rule) bool { return r.Name == rule.Name }) {
				row.Rules = append(row.Rules, rule)
			}
		}
	}
	return rows
}

func idleRows(policies []store.Policy) (rows []*idleRow) {
	known := map[idleness]*idleRow{}
	add := func(idle idleness, cluster string) {
		if idle.State == finding.Evaluated {
			return
		}
		if known[idle] == nil {
			known[idle] = &idleRow{idleness: idle}
			rows = append(rows, known[idle])
		}
		known[idle].Clusters = append(known[idle].Clusters, cluster)
	}
	for _, p := range policies {
		add(idleness{p.Name, "", p.Kind, p.Reason, p.State}, p.Cluster)
		for _, rule := range p.Rules {
			if p.State == finding.Evaluated {
				add(idleness{p.Name, rule.Name, p.Kind, rule.Reason, rule.State}, p.Cluster)
			}
		}
	}
	return rows
}
