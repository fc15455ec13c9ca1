package store

import (
	"context"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Period says how steadily one cluster was audited over a stretch of time.
type Period struct {
	Scans ScanTally
	// Breaks are the times for which no scan vouches: before the first, after one went stale, or
	// where retention has removed the history.
	Breaks []Stretch
	// Lapses has the longest time for which a rule was not evaluated in full, if there was one.
	Lapses     map[RuleID]Stretch
	Exceptions []ExceptionTerm
}

// ScanTally counts scans by their outcome.
type ScanTally struct {
	Complete int `json:"complete"`
	Partial  int `json:"partial"`
	Failed   int `json:"failed"`
	// Limited counts those among them that left out a namespace which the filter asks about.
	Limited int `json:"limited"`
}

// Stretch is the time from Since up to Until.
type Stretch struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// Length is how long it lasted.
func (s Stretch) Length() time.Duration { return s.Until.Sub(s.Since) }

// RuleID names a rule, or with policy.WholePolicy a policy.
type RuleID struct{ PolicyKind, Policy, Rule string }

// ExceptionTerm is a time within a period for which an exception was in force on the same terms.
type ExceptionTerm struct {
	finding.Exception
	Stretch
}

// Period describes the time after since and up to f.At, in the one cluster that f names. It
// speaks of all teams, so a reader with a team limit gets ErrOtherTeam.
func (r Reader) Period(ctx context.Context, f Filter, since time.Time) (p Period, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		switch {
		case q.limited:
			return ErrOtherTeam
		case len(q.clusters) != 1:
			return badInput("cluster", "name exactly one")
		}
		c := q.clusters[0]
		args := pgx.NamedArgs{"id": c.id, "names": []string{c.presentName}, "from": since, "to": q.moment, "namespaces": q.Namespaces}
		err := q.tx.QueryRow(ctx, `
			SELECT count(*) FILTER (WHERE status = 'complete'), count(*) FILTER (WHERE status = 'partial'), count(*) FILTER (WHERE status = 'failed'),
				count(*) FILTER (WHERE cardinality(namespaces) > 0 AND (namespaces @> @namespaces::text[]) IS NOT TRUE)
			FROM assay_v1.scans WHERE cluster_id = @id AND started_at > @from AND started_at <= @to`,
			args).Scan(&p.Scans.Complete, &p.Scans.Partial, &p.Scans.Failed, &p.Scans.Limited)
		if err != nil {
			return err
		}
		rows, _ := q.tx.Query(ctx, `SELECT since, until FROM assay_v1.breaks(@from, @to, @names) ORDER BY since`, args)
		p.Breaks, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Stretch])
		if err != nil {
			return err
		}
		p.Exceptions, err = q.exceptionTerms(ctx, args)
		if err != nil {
			return err
		}
		args["from"] = latest(since, latest(c.firstScannedAt, c.KeptFrom)) // The time before is a break already.
		p.Lapses, err = q.lapses(ctx, args)
		return err
	})
	return p, err
}

func (q *question) exceptionTerms(ctx context.Context, args pgx.NamedArgs) (terms []ExceptionTerm, err error) {
	var t ExceptionTerm
	err = forEach(ctx, q.tx, `
		SELECT name, reason, owner, expires_at, greatest(since, @from), least(until, @to) FROM assay_v1.exception_terms
		WHERE cluster_id = @id AND since <= @to AND (until IS NULL OR until > @from) ORDER BY name COLLATE "C", since`,
		[]any{args}, []any{&t.Name, &t.Reason, &t.Owner, nullableTime{&t.Expires}, &t.Since, &t.Until},
		func() { terms = append(terms, t) })
	return terms, err
}

func (q *question) lapses(ctx context.Context, args pgx.NamedArgs) (map[RuleID]Stretch, error) {
	lapses := map[RuleID]Stretch{}
	var id RuleID
	var lapse Stretch
	return lapses, forEach(ctx, q.tx, `
		SELECT DISTINCT ON (1, 2, 3) policy_kind, policy, coalesce(rule, ''), since, until FROM assay_v1.rule_lapses(@from, @to, @names)
		ORDER BY 1, 2, 3, until - since DESC`,
		[]any{args}, []any{&id.PolicyKind, &id.Policy, &id.Rule, &lapse.Since, &lapse.Until},
		func() { lapses[id] = lapse })
}

// ExceptedDuring streams the findings that had an exception at some time after since and up to
// f.At, once for each name and end that their exceptions had.
func (r Reader) ExceptedDuring(ctx context.Context, f Filter, since time.Time) iter.Seq2[*Record, error] {
	return stream(ctx, r, f, func(q *question, yield func(*Record) bool) error {
		var s statement
		start := s.arg(since)
		sql := `SELECT DISTINCT ON (cluster_id, fingerprint, exception_name, exception_expires) ` + recordColumns + ` FROM assay_v1.finding_states
			WHERE excepted AND (until IS NULL OR until > ` + start + `) AND (exception_expires IS NULL OR exception_expires > ` + start + `)
				AND since <= ` + s.arg(q.moment) + ` AND ` + q.conditions(&s)
		return q.eachRecord(ctx, sql, s.args, yield)
	})
}
