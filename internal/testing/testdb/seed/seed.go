// Package seed fills a database with made-up history, for benchmarks, tests of pages and the demo.
// It writes the tables directly, since a year of commits would take too long.
package seed

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Options size a history. The same options give the same history.
type Options struct {
	// Clusters must not be in the database yet. The second has gaps, and the last of three or
	// more has been silent for two days.
	Clusters []string
	Days     int
	// Every is the time between two scans.
	Every time.Duration
	// Spread gives each cluster its own moment within that time.
	Spread bool
	// Spans counts all findings, and Open those that are open at the end.
	Spans, Open                 int
	Policies, Namespaces, Teams int
	// End is the time of the last scan. Zero is now.
	End time.Time
}

// Sample is six weeks of three small clusters, whose names say that they are made up.
func Sample() Options {
	return Options{
		Clusters: []string{"sample-prod", "sample-staging", "sample-edge"}, Days: 42, Every: 6 * time.Hour,
		Spans: 1500, Open: 420, Policies: 5, Namespaces: 16, Teams: 6,
	}
}

// Fleet is a year of twenty clusters: two million spans, of which 300,000 are open.
func Fleet() Options {
	o := Options{Days: 365, Every: time.Hour, Spans: 2_000_000, Open: 300_000, Policies: 60, Namespaces: 300, Teams: 25}
	for i := range 20 {
		o.Clusters = append(o.Clusters, fmt.Sprintf("cluster-%02d", i+1))
	}
	return o
}

// Thousand is a year of 1,000 clusters: ten million spans, of which three million are open.
func Thousand() Options {
	o := Options{Days: 365, Every: 6 * time.Hour, Spread: true, Spans: 10_000_000, Open: 3_000_000, Policies: 60, Namespaces: 300, Teams: 25}
	for i := range 1000 {
		o.Clusters = append(o.Clusters, fmt.Sprintf("cluster-%02d", i+1))
	}
	return o
}

// History migrates the database and adds a history to it.
func History(ctx context.Context, databaseURL string, o Options) error {
	db, err := store.Open(ctx, databaseURL)
	if err != nil {
		return err
	}
	db.Close()
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	o.End = cmp.Or(o.End, time.Now()).Truncate(time.Second)
	w := newWorld(o, rand.New(rand.NewPCG(1, 2)))
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		steps := []func(context.Context, pgx.Tx) error{
			w.writeClusters, w.inBulk(w.writeStates, "open_span", "past_state"), w.inBulk(w.writeTotals, "tally", "daily_tally"),
			w.inBulk(w.writeScans, "scan"), w.writePolicies,
		}
		for _, step := range steps {
			if err := step(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = conn.Exec(ctx, `VACUUM ANALYZE`)
	}
	return err
}

// inBulk has a step of a large history build the tables' indexes afterwards, which is several times as fast.
func (w *world) inBulk(step func(context.Context, pgx.Tx) error, tables ...string) func(context.Context, pgx.Tx) error {
	if w.Spans < 1_000_000 {
		return step
	}
	return func(ctx context.Context, tx pgx.Tx) error {
		var drop, create string
		err := tx.QueryRow(ctx, `
			SELECT coalesce(string_agg('DROP INDEX ' || indexrelid::regclass, ';'), ''), coalesce(string_agg(pg_get_indexdef(indexrelid), ';'), '')
			FROM pg_index, unnest($1::text[]) name WHERE indrelid = ('assay.' || name)::regclass AND NOT indisunique`, tables).Scan(&drop, &create)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `SET LOCAL work_mem = '1GB'; SET LOCAL maintenance_work_mem = '1GB'; SET LOCAL jit = off;`+drop); err != nil {
			return err
		}
		if err := step(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, create)
		return err
	}
}

func (w *world) writeClusters(ctx context.Context, tx pgx.Tx) error {
	for i, name := range w.Clusters {
		err := tx.QueryRow(ctx, `
			WITH added AS (INSERT INTO assay.cluster (uid, name) VALUES ($1, $1) RETURNING id)
			INSERT INTO assay.lease (cluster_id, last_at) SELECT id, $2 FROM added RETURNING cluster_id`,
			name, w.timeIn(i, w.lastScan(i))).Scan(&w.clusterIDs[i])
		if err != nil {
			return fmt.Errorf("adding cluster %s: %w", name, err)
		}
	}
	return nil
}

// writeStates writes the rows in the order in which scans would have.
func (w *world) writeStates(ctx context.Context, tx pgx.Tx) error {
	open, past := w.states()
	slices.SortFunc(open, func(a, b state) int { return cmp.Or(a.opened-b.opened, a.cluster-b.cluster) })
	slices.SortFunc(past, func(a, b state) int { return cmp.Or(a.until-b.until, a.cluster-b.cluster) })
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"assay", "open_span"}, columns(),
		pgx.CopyFromSlice(len(open), func(i int) ([]any, error) { return w.row(open[i]), nil }))
	if err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"assay", "past_state"}, append(columns(), "until", "close_reason"),
		pgx.CopyFromSlice(len(past), func(i int) ([]any, error) {
			return append(w.row(past[i]), w.timeIn(past[i].cluster, past[i].until), nullable(string(past[i].reason))), nil
		}))
	return err
}

// writeTotals derives the running totals, and the names that were seen, from the states.
func (w *world) writeTotals(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO assay.tally
		SELECT cluster_id, severity, at, sum(sum(step)) OVER so_far, sum(sum(step * excepted::int)) OVER so_far,
			sum(sum(opened::int)) OVER so_far, sum(sum(closed::int)) OVER so_far,
			sum(step), sum(step * excepted::int), sum(opened::int), sum(closed::int)
		FROM assay.state, LATERAL (VALUES (since, 1, since = opened_at, false), (until, -1, false, close_reason IS NOT NULL)) e (at, step, opened, closed)
		WHERE cluster_id = ANY ($1) AND at IS NOT NULL
		GROUP BY 1, 2, 3 WINDOW so_far AS (PARTITION BY cluster_id, severity ORDER BY at) ORDER BY at`, w.clusterIDs)
	if err == nil {
		_, err = tx.Exec(ctx, `
			INSERT INTO assay.daily_tally
			SELECT date_trunc('day', at + interval '24 hours -1 microsecond', 'UTC'), cluster_id,
				sum(open_step), sum(excepted_step), sum(opened_step), sum(closed_step), severity
			FROM assay.tally WHERE cluster_id = ANY ($1) GROUP BY 1, cluster_id, severity ORDER BY 1`, w.clusterIDs)
	}
	if err == nil {
		_, err = tx.Exec(ctx, `
			INSERT INTO assay.seen SELECT DISTINCT cluster_id, n.kind, n.name, $2::timestamptz
			FROM (SELECT DISTINCT cluster_id, namespace, team FROM assay.state WHERE cluster_id = ANY ($1)) s,
				LATERAL (VALUES ('namespace', namespace), ('team', team)) n (kind, name)`, w.clusterIDs, w.timeIn(0, 0))
	}
	return err
}

// writeScans derives the scans from the totals.
func (w *world) writeScans(ctx context.Context, tx pgx.Tx) (err error) {
	for i := 0; err == nil && i < len(w.Clusters); i++ {
		// The second cluster loses a permission for its last day.
		_, err = tx.Exec(ctx, `
			WITH scans AS (
				INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, stale_at, policies_not_run, leading_scan, swept, status, objects, open, opened, closed)
				SELECT $1, gen_random_uuid(), moment, moment + interval '2s', moment + interval '26h', 0, true, true,
					CASE WHEN $5 AND moment > $3::timestamptz - interval '24h' THEN 'partial' ELSE 'complete' END,
					$6, open, opened - coalesce(lag(opened) OVER (ORDER BY moment), 0), closed - coalesce(lag(closed) OVER (ORDER BY moment), 0)
				FROM generate_series($2::timestamptz, $3, $4) moment, LATERAL (
					SELECT coalesce(sum(open), 0) AS open, coalesce(sum(opened), 0) AS opened, coalesce(sum(closed), 0) AS closed
					FROM generate_series(1, 5) level, LATERAL (
						SELECT * FROM assay.tally WHERE cluster_id = $1 AND severity = level AND at <= moment ORDER BY at DESC LIMIT 1) t) totals
				ORDER BY moment RETURNING id, status)
			INSERT INTO assay.gap SELECT $1, id, 'cronjobs.batch', 'list is forbidden for this account: grant it list and watch' FROM scans WHERE status = 'partial'`,
			w.clusterIDs[i], w.timeIn(i, 0), w.timeIn(i, w.lastScan(i)), w.Every, i == 1, w.objects())
	}
	return err
}

func (w *world) writePolicies(ctx context.Context, tx pgx.Tx) error {
	var batch pgx.Batch
	// The made-up clusters have no paths, and must not seem never to have been searched for any.
	paths := finding.Policy{Name: access.PolicyName, Kind: access.PolicyKind, State: finding.Evaluated, Source: "built-in", Rules: access.Rules()}
	for _, policy := range append(slices.Clone(w.policies), paths) {
		batch.Queue(`INSERT INTO assay.policy (cluster_id, since, kind, name, digest, definition) SELECT unnest($1::int[]), $2, $3, $4, 0, $5`,
			w.clusterIDs, w.timeIn(0, 0), policy.Kind, policy.Name, policy)
	}
	batch.Queue(`
		INSERT INTO assay.census
		SELECT cluster_id, since, jsonb_object_agg(id, jsonb_build_object('n',
			ARRAY[$2, coalesce(failed, 0)::int] || array_fill($2::int, ARRAY[jsonb_array_length(definition -> 'rules')])))
		FROM assay.policy LEFT JOIN (
			SELECT cluster_id, policy AS name, least($2, count(DISTINCT (namespace, name))) AS failed FROM assay.open_span GROUP BY 1, 2) f USING (cluster_id, name)
		WHERE cluster_id = ANY ($1) GROUP BY 1, 2`, w.clusterIDs, w.objects())
	for _, e := range w.exceptions {
		batch.Queue(`
			INSERT INTO assay.exception (cluster_id, since, name, reason, owner, expires_at, source, matched)
			SELECT id, $2, $3, $4, $5, $6, 'cluster', (SELECT count(*) FROM assay.open_span WHERE cluster_id = id AND excepted AND exception_name = $3)
			FROM unnest($1::int[]) id`, w.clusterIDs, w.timeIn(0, 0), e.Name, e.Reason, e.Owner, nullable(e.Expires))
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// nullable sends a zero value as NULL.
func nullable[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
