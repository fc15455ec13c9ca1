package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/finding"
)

// definition is a policy as it is stored: without its counts, which change with every pod.
type definition struct {
	finding.Policy
	Namespaces []string `json:"namespaces,omitempty"`
}

// policyCounts holds a policy's matched and failed objects, then those that each rule judged.
type policyCounts struct {
	Counts []int `json:"n"`
}

// policyRow is a policy in force.
type policyRow struct {
	ID, Digest int64
	Kind, Name string
	// Definition is read only where the scan needs it.
	Definition *definition
}

type policyID struct{ kind, name string }

// writePolicies brings the record of the policies in force up to date, and returns them.
func (l *Lease) writePolicies(ctx context.Context, tx pgx.Tx, result *finding.Result) ([]finding.Policy, error) {
	inForce, err := l.loadPolicies(ctx, tx, result.PoliciesUnread || slices.ContainsFunc(result.Policies, lostItsRules))
	if err != nil {
		return nil, err
	}
	policies := result.Policies
	if result.PoliciesUnread {
		policies = slices.Concat(policies, unreadPolicies(inForce, policies))
	}
	counts := map[int64]policyCounts{}
	var added pgx.Batch
	for _, policy := range policies {
		id := idOf(policy)
		before, known := inForce[id]
		if known && lostItsRules(policy) {
			// The controls that it named must not pass on other policies' checks alone.
			policy.Rules = mapped(before.Definition.Rules, func(rule finding.Rule) finding.Rule {
				rule.State = policy.State
				rule.Reason = ""
				return rule
			})
		}
		encoded, err := encodePolicy(policy, result.Namespaces)
		if err != nil {
			return nil, err
		}
		judged := mapped(policy.Rules, func(rule finding.Rule) int { return rule.Judged })
		counted := policyCounts{append([]int{policy.Matched, policy.Failed}, judged...)}
		digest := int64(xxh3.Hash(encoded))
		if known && digest == before.Digest {
			counts[before.ID] = counted
			continue
		}
		added.Queue(`INSERT INTO assay.policy (cluster_id, since, kind, name, digest, definition) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
			l.clusterID, l.At, id.kind, id.name, digest, encoded).QueryRow(func(row pgx.Row) error {
			var rowID int64
			err := row.Scan(&rowID)
			counts[rowID] = counted
			return err
		})
	}
	if added.Len() > 0 {
		if err := tx.SendBatch(ctx, &added).Close(); err != nil {
			return nil, err
		}
	}
	return policies, l.writePolicyCounts(ctx, tx, counts)
}

func idOf(p finding.Policy) policyID { return policyID{storableName(p.Kind), storableName(p.Name)} }

// unreadPolicies lists those on record that a scan lacks, when it could not read all its sources.
func unreadPolicies(inForce map[policyID]policyRow, listed []finding.Policy) (unread []finding.Policy) {
	for id, row := range inForce {
		if !slices.ContainsFunc(listed, func(p finding.Policy) bool { return idOf(p) == id }) {
			unread = append(unread, finding.Policy{
				Kind: id.kind, Name: id.name, Source: row.Definition.Source, State: finding.NotEvaluated, Reason: "its source could not be read",
			})
		}
	}
	slices.SortFunc(unread, func(a, b finding.Policy) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return unread
}

// lostItsRules reports whether a policy could not be read far enough to name its rules.
func lostItsRules(p finding.Policy) bool { return p.State != finding.Evaluated && len(p.Rules) == 0 }

func encodePolicy(p finding.Policy, namespaces []string) ([]byte, error) {
	p.Matched = 0
	p.Failed = 0
	p.Rules = mapped(p.Rules, func(rule finding.Rule) finding.Rule {
		rule.Judged = 0
		return rule
	})
	return storableJSON(definition{p, slices.Sorted(slices.Values(namespaces))})
}

// loadPolicies reads the policies in force, with their definitions only if asked.
func (l *Lease) loadPolicies(ctx context.Context, tx pgx.Tx, definitions bool) (map[policyID]policyRow, error) {
	rows, _ := tx.Query(ctx, `
		SELECT id, digest, kind, name, CASE WHEN $2 THEN definition END AS definition
		FROM assay.policy WHERE cluster_id = $1 AND until IS NULL`, l.clusterID, definitions)
	policies, err := pgx.CollectRows(rows, pgx.RowToStructByName[policyRow])
	inForce := map[policyID]policyRow{}
	for _, row := range policies {
		inForce[policyID{row.Kind, row.Name}] = row
	}
	return inForce, err
}

// writePolicyCounts also ends the policies that are not in it.
func (l *Lease) writePolicyCounts(ctx context.Context, tx pgx.Tx, counts map[int64]policyCounts) error {
	encoded, err := json.Marshal(counts)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH ended AS (UPDATE assay.policy SET until = $2 WHERE cluster_id = $1 AND until IS NULL AND NOT $3::jsonb ? id::text)
		INSERT INTO assay.census SELECT $1, $2, $3
		WHERE $3 IS DISTINCT FROM (SELECT counts FROM assay.census WHERE cluster_id = $1 ORDER BY at DESC LIMIT 1)`,
		l.clusterID, l.At, encoded)
	return err
}
