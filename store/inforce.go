package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/finding"
)

// definition is a policy as it is stored: without its counts, which go into the census.
type definition struct {
	finding.Policy
	// Rules hides the policy's own.
	Rules      []storedRule `json:"rules,omitempty"`
	Namespaces []string     `json:"namespaces,omitempty"`
}

type storedRule struct {
	finding.Rule
	// LeftOut is set where the last scan that applied the policy lacked this rule.
	LeftOut bool `json:"leftOut,omitempty"`
}

// censusEntry holds a policy's matched and failed objects, then those that each rule judged.
type censusEntry struct {
	Counts []int `json:"n"`
	// JudgedAt is set where the latest scan left the policy, or a part of it, out.
	JudgedAt time.Time `json:"at,omitzero"`
}

// policyRow is a policy in force.
type policyRow struct {
	id     int64
	digest int64
	definition
	judgedAt time.Time
}

type policyID struct{ kind, name string }

// writePolicies brings the record of the policies in force up to date, and reports whether the
// scan left out any part of it.
func (l *Lease) writePolicies(ctx context.Context, tx pgx.Tx, result *finding.Result, prune bool) (narrow bool, err error) {
	inForce, err := l.loadPolicies(ctx, tx, !prune || slices.ContainsFunc(result.Policies, lostItsRules))
	if err != nil {
		return false, err
	}
	census := map[int64]censusEntry{}
	for _, policy := range result.Policies {
		id := policyID{storableName(policy.Kind), storableName(policy.Name)}
		rules := mapped(policy.Rules, func(rule finding.Rule) storedRule { return storedRule{Rule: rule} })
		now := policyRow{definition: definition{policy, rules, slices.Sorted(slices.Values(result.Namespaces))}}
		before, known := inForce[id]
		if lostItsRules(policy) {
			// The controls that it named must not pass on other policies' checks alone.
			now.Rules = mapped(before.Rules, func(rule storedRule) storedRule {
				rule.State, rule.Reason, rule.Judged, rule.LeftOut = policy.State, "", 0, false
				return rule
			})
		}
		if known && !prune {
			if !covers(now.Namespaces, before.Namespaces) {
				continue // it stays as it is, below
			}
			now = now.keepingRulesOf(before)
		}
		encoded, counts, err := now.split()
		if err != nil {
			return false, err
		}
		now.id, now.digest = before.id, int64(xxh3.Hash(encoded))
		if !known || now.digest != before.digest {
			err := tx.QueryRow(ctx, `
				INSERT INTO assay.policy (cluster_id, since, kind, name, digest, definition) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
				l.clusterID, l.At, id.kind, id.name, now.digest, encoded).Scan(&now.id)
			if err != nil {
				return false, err
			}
		}
		census[now.id] = censusEntry{counts, now.judgedAt}
		narrow = narrow || !now.judgedAt.IsZero()
		delete(inForce, id)
	}
	if !prune {
		for _, left := range inForce {
			census[left.id], narrow = censusEntry{left.counts(), left.judgedAt}, true
		}
	}
	return narrow, l.writeCensus(ctx, tx, census)
}

// lostItsRules reports whether a policy could not be read far enough to name its rules.
func lostItsRules(p finding.Policy) bool { return p.State != finding.Evaluated && len(p.Rules) == 0 }

// writeCensus also ends the policies that are not in it.
func (l *Lease) writeCensus(ctx context.Context, tx pgx.Tx, census map[int64]censusEntry) error {
	encoded, err := json.Marshal(census)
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

// loadPolicies reads the policies in force. Unless whole is set it reads only their IDs and
// digests, which is all that a scan needs that replaces them.
func (l *Lease) loadPolicies(ctx context.Context, tx pgx.Tx, whole bool) (map[policyID]policyRow, error) {
	var (
		id       policyID
		row      policyRow
		entry    censusEntry
		lastScan time.Time
	)
	sql, targets := `SELECT kind, name, id, digest`, []any{&id.kind, &id.name, &row.id, &row.digest}
	if whole {
		sql += `, definition, (SELECT counts FROM assay.census WHERE cluster_id = $1 ORDER BY at DESC LIMIT 1) -> id::text,
			(SELECT max(started_at) FROM assay.scan WHERE cluster_id = $1 AND status <> 'failed')`
		targets = append(targets, &row.definition, &entry, &lastScan)
	}
	inForce := map[policyID]policyRow{}
	return inForce, forEach(ctx, tx, sql+` FROM assay.policy WHERE cluster_id = $1 AND until IS NULL`, []any{l.clusterID}, targets, func() {
		if len(entry.Counts) == 2+len(row.Rules) {
			row.Matched, row.Failed = entry.Counts[0], entry.Counts[1]
			for i := range row.Rules {
				row.Rules[i].Judged = entry.Counts[2+i]
			}
		}
		if row.judgedAt = entry.JudgedAt; row.judgedAt.IsZero() {
			row.judgedAt = lastScan
		}
		inForce[id], row, entry = row, policyRow{}, censusEntry{}
	})
}

// covers reports whether one list of namespaces includes another. An empty one means all.
func covers(scanned, recorded []string) bool {
	return len(scanned) == 0 || len(recorded) > 0 &&
		!slices.ContainsFunc(recorded, func(namespace string) bool { return !slices.Contains(scanned, namespace) })
}

// keepingRulesOf adds the rules on record that the scan lacks and has no stricter one for. The
// policy then claims no more than holds for all of its rules: the older scope, time and doubt.
func (p policyRow) keepingRulesOf(before policyRow) policyRow {
	var missing []storedRule
	for _, old := range before.Rules {
		if !slices.ContainsFunc(p.Rules, func(rule storedRule) bool { return rule.Name == old.Name || rule.Replaces == old.Name }) {
			missing = append(missing, storedRule{old.Rule, true})
		}
	}
	if len(missing) > 0 {
		p.Rules = slices.Concat(p.Rules, missing)
		p.Partial, p.Namespaces, p.judgedAt = p.Partial || before.Partial, before.Namespaces, before.judgedAt
	}
	return p
}

func (d definition) counts() []int {
	return append([]int{d.Matched, d.Failed}, mapped(d.Rules, func(rule storedRule) int { return rule.Judged })...)
}

// split parts what seldom changes from the counts.
func (d definition) split() (encoded []byte, counts []int, err error) {
	counts = d.counts()
	d.Matched, d.Failed = 0, 0
	d.Rules = mapped(d.Rules, func(rule storedRule) storedRule { rule.Judged = 0; return rule })
	encoded, err = storableJSON(d)
	return encoded, counts, err
}

// writeExceptions brings the record of the loaded exceptions up to date.
func (l *Lease) writeExceptions(ctx context.Context, tx pgx.Tx, result *finding.Result, prune bool) error {
	loaded := map[string]finding.ExceptionUse{}
	for _, use := range result.Exceptions {
		use.Exception, use.Source = storableException(use.Exception), storableText(use.Source)
		loaded[use.Name] = use
	}
	var (
		id     int64
		before finding.ExceptionUse
		ended  []int64
	)
	err := forEach(ctx, tx, `SELECT id, name, reason, owner, expires_at, source, matched FROM assay.exception WHERE cluster_id = $1 AND until IS NULL`,
		[]any{l.clusterID},
		[]any{&id, &before.Name, &before.Reason, &before.Owner, nullableTime{&before.Expires}, &before.Source, &before.Matched},
		func() {
			now, listed := loaded[before.Name]
			if listed && (!prune || result.Status != finding.Complete) {
				// A scan that saw only a part cannot tell that an exception matches less.
				now.Matched = max(now.Matched, before.Matched)
				loaded[before.Name] = now
			}
			switch {
			case listed && now == before:
				delete(loaded, before.Name)
			case listed || prune && !result.ExceptionsUnread:
				ended = append(ended, id)
			}
		})
	if err != nil || len(ended)+len(loaded) == 0 {
		return err
	}
	var batch pgx.Batch
	batch.Queue(`UPDATE assay.exception SET until = $2 WHERE cluster_id = $1 AND id = ANY ($3)`, l.clusterID, l.At, ended)
	for _, use := range loaded {
		batch.Queue(`
			INSERT INTO assay.exception (cluster_id, since, name, reason, owner, expires_at, source, matched)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			l.clusterID, l.At, use.Name, use.Reason, use.Owner, orNull(use.Expires), use.Source, use.Matched)
	}
	return tx.SendBatch(ctx, &batch).Close()
}
