package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// FixTime says how long one group takes to fix its findings, and how old those are that it has
// not fixed. Only findings that closed as fixed count as fixed, and excepted ones not as open.
type FixTime struct {
	Key   string
	Fixed int
	// Median and P90 are zero if nothing was fixed.
	Median, P90         time.Duration
	Open, Overdue       int
	OpenMedian, OpenP90 time.Duration
}

// TimeToFix measures the findings that were fixed after since and up to f.At, beside those that
// were open at f.At. The period starts no earlier than the history that is kept.
func (r Reader) TimeToFix(ctx context.Context, f Filter, since time.Time, by Dimension) (times []FixTime, err error) {
	times = []FixTime{}
	err = r.glance(ctx, f, func(q *question) error {
		slice, err := q.sliceArguments(by)
		if err != nil {
			return err
		}
		if !q.At.IsZero() && since.After(q.At) {
			return q.period(since)
		}
		var t FixTime
		return forEach(ctx, q.tx, `
			SELECT key, fixed, coalesce(median, '0'), coalesce(p90, '0'), open, overdue, coalesce(open_median, '0'), coalesce(open_p90, '0')
			FROM assay_v1.time_to_fix($1, $2, $3, $4, $5, $6, $7, $8, $9)`, append([]any{since, q.moment}, slice...),
			[]any{&t.Key, &t.Fixed, &t.Median, &t.P90, &t.Open, &t.Overdue, &t.OpenMedian, &t.OpenP90},
			func() {
				t.Key = q.keyThen(by, t.Key)
				times = append(times, t)
			})
	})
	slices.SortFunc(times, func(a, b FixTime) int {
		return cmp.Or(by.compareKeys(a.Key, b.Key), b.Overdue-a.Overdue, b.Open-a.Open, cmp.Compare(a.Key, b.Key))
	})
	return times, err
}

// Deadlines says how long a finding of each severity may stay open. A severity without one is absent.
type Deadlines map[finding.Severity]time.Duration

// Deadlines returns the deadlines at a moment, or now if it is zero. They hold for the whole database.
func (r Reader) Deadlines(ctx context.Context, at time.Time) (Deadlines, error) {
	deadlines := Deadlines{}
	return deadlines, r.glance(ctx, Filter{}, func(q *question) error {
		var severity finding.Severity
		var within time.Duration
		return forEach(ctx, q.tx, `SELECT severity, within FROM assay_v1.deadlines_at($1) WHERE within IS NOT NULL`, []any{orLatest(at)},
			[]any{&severity, &within}, func() { deadlines[severity] = within })
	})
}

// SetDeadlines changes the deadlines of the given severities. Zero removes one.
func (s *Store) SetDeadlines(ctx context.Context, deadlines Deadlines) error {
	if len(deadlines) == 0 {
		return nil
	}
	var batch pgx.Batch
	for severity, within := range deadlines {
		batch.Queue(`INSERT INTO assay.former_deadline SELECT $1::smallint, now(), (SELECT within FROM assay.deadline WHERE severity = $1)`, severityOrder(severity))
		batch.Queue(`DELETE FROM assay.deadline WHERE severity = $1`, severityOrder(severity))
		if within != 0 {
			batch.Queue(`INSERT INTO assay.deadline VALUES ($1, $2)`, severityOrder(severity), within)
		}
	}
	return needsOwner(s.write(ctx, func(tx pgx.Tx) error { return tx.SendBatch(ctx, &batch).Close() }))
}
