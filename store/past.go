package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// LifeUntil is Life as it stood at f.At: a state that held then has no Until, and later ones are left out.
func (r Reader) LifeUntil(ctx context.Context, f Filter, fingerprint string) (life []State, err error) {
	err = r.ask(ctx, Filter{Clusters: f.Clusters, At: f.At}, func(q *question) error {
		life, err = q.life(ctx, fingerprint)
		if err != nil || q.At.IsZero() {
			return err
		}
		life = slices.DeleteFunc(life, func(s State) bool { return s.Since.After(q.At) })
		if len(life) == 0 {
			return badInput("at", "this finding had not opened by then")
		}
		last := &life[len(life)-1]
		if !last.Until.IsZero() && !last.Until.After(q.At) {
			return nil
		}
		last.Until = time.Time{}
		var s statement
		var due pgtype.Timestamptz
		sql := `SELECT due_at, overdue` + q.open(&s) + ` AND cluster_id = ` + s.arg(last.clusterID) + ` AND fingerprint = ` + s.arg(last.Fingerprint)
		return forEach(ctx, q.tx, sql, s.args, []any{&due, &last.Overdue}, func() { last.DueAt = due.Time })
	})
	return life, err
}

// Turnover counts the findings that opened and closed after since and up to f.At. Open and Excepted stay zero.
func (r Reader) Turnover(ctx context.Context, f Filter, since time.Time) (p Point, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		slice, err := q.sliceArguments(Overall)
		period := q.moment.Sub(KeptSince(q.clusters, since)).Truncate(time.Microsecond)
		if err != nil || period <= 0 {
			return err
		}
		return q.tx.QueryRow(ctx, `
			SELECT coalesce(sum(opened), 0), coalesce(sum(closed), 0) FROM assay_v1.trend_slice($1, $1, $2,
				"by" => $3, clusters => $4, namespaces => $5, policies => $6, severities => $7, teams => $8, category => $9)`,
			append([]any{q.moment, period}, slice...)...).Scan(&p.Opened, &p.Closed)
	})
	return p, err
}
