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
		for _, step := range []func(context.Context, pgx.Tx) error{w.writeClusters, w.writeStates, w.writeScans, w.writePolicies} {
			if err := step(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		_, err = conn.Exec(ctx, `VACUUM ANALYZE assay.cluster, assay.open_span, assay.past_state, assay.tally, assay.scan, assay.gap, assay.deadline`)
	}
	return err
}

func (w *world) writeClusters(ctx context.Context, tx pgx.Tx) error {
	for i, name := range w.Clusters {
		err := tx.QueryRow(ctx, `
			WITH added AS (INSERT INTO assay.cluster (uid, name) VALUES ($1, $1) RETURNING id)
			INSERT INTO assay.lease (cluster_id, last_at) SELECT id, $2 FROM added RETURNING cluster_id`,
			name, w.timeOf(w.lastScan(i))).Scan(&w.clusterIDs[i])
		if err != nil {
			return fmt.Errorf("adding cluster %s: %w", name, err)
		}
	}
	return nil
}

// writeStates writes the rows in the order in which scans would have.
func (w *world) writeStates(ctx context.Context, tx pgx.Tx) error {
	open, past := w.states()
	slices.SortStableFunc(open, func(a, b state) int { return cmp.Or(a.opened-b.opened, a.cluster-b.cluster) })
	slices.SortStableFunc(past, func(a, b state) int { return cmp.Or(a.until-b.until, a.cluster-b.cluster) })
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"assay", "open_span"}, columns(),
		pgx.CopyFromSlice(len(open), func(i int) ([]any, error) { return w.row(open[i]), nil }))
	if err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"assay", "past_state"}, append(columns(), "until", "close_reason"),
		pgx.CopyFromSlice(len(past), func(i int) ([]any, error) {
			return append(w.row(past[i]), w.timeOf(past[i].until), nullable(string(past[i].reason))), nil
		}))
	return err
}

// writeScans derives the totals and the scans from the states.
func (w *world) writeScans(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO assay.tally
		SELECT cluster_id, severity, at, sum(sum(step)) OVER so_far, sum(sum(step * excepted::int)) OVER so_far,
			sum(sum(opened::int)) OVER so_far, sum(sum(closed::int)) OVER so_far
		FROM assay.state, LATERAL (VALUES (since, 1, since = opened_at, false), (until, -1, false, close_reason IS NOT NULL)) e (at, step, opened, closed)
		WHERE cluster_id = ANY ($1) AND at IS NOT NULL
		GROUP BY 1, 2, 3 WINDOW so_far AS (PARTITION BY cluster_id, severity ORDER BY at) ORDER BY at`, w.clusterIDs)
	if err == nil {
		_, err = tx.Exec(ctx, `
			INSERT INTO assay.seen SELECT DISTINCT cluster_id, n.kind, n.name, $2::timestamptz
			FROM (SELECT DISTINCT cluster_id, namespace, team FROM assay.state WHERE cluster_id = ANY ($1)) s,
				LATERAL (VALUES ('namespace', namespace), ('team', team)) n (kind, name)`, w.clusterIDs, w.timeOf(0))
	}
	for i := 0; err == nil && i < len(w.Clusters); i++ {
		// The second cluster loses a permission for its last day.
		_, err = tx.Exec(ctx, `
			WITH scans AS (
				INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, stale_at, policies_not_run, leading_scan, status, objects, open, opened, closed)
				SELECT $1, gen_random_uuid(), moment, moment + interval '2s', moment + interval '26h', 0, true,
					CASE WHEN $5 AND moment > $3::timestamptz - interval '24h' THEN 'partial' ELSE 'complete' END,
					$6, open, opened - coalesce(lag(opened) OVER (ORDER BY moment), 0), closed - coalesce(lag(closed) OVER (ORDER BY moment), 0)
				FROM generate_series($2::timestamptz, $3, $4) moment, LATERAL (
					SELECT coalesce(sum(open), 0) AS open, coalesce(sum(opened), 0) AS opened, coalesce(sum(closed), 0) AS closed
					FROM generate_series(1, 5) level, LATERAL (
						SELECT * FROM assay.tally WHERE cluster_id = $1 AND severity = level AND at <= moment ORDER BY at DESC LIMIT 1) t) totals
				ORDER BY moment RETURNING id, status)
			INSERT INTO assay.gap SELECT $1, id, 'cronjobs.batch', 'list is forbidden for this account: grant it list and watch' FROM scans WHERE status = 'partial'`,
			w.clusterIDs[i], w.timeOf(0), w.timeOf(w.lastScan(i)), w.Every, i == 1, w.objects())
	}
	return err
}

func (w *world) writePolicies(ctx context.Context, tx pgx.Tx) error {
	var batch pgx.Batch
	// The made-up clusters have no paths, and must not seem never to have been searched for any.
	paths := finding.Policy{Name: access.PolicyName, Kind: access.PolicyKind, State: finding.Evaluated, Source: "built-in", Rules: access.Rules()}
	for _, policy := range append(slices.Clone(w.policies), paths) {
		batch.Queue(`INSERT INTO assay.policy (cluster_id, since, kind, name, digest, definition) SELECT unnest($1::int[]), $2, $3, $4, 0, $5`,
			w.clusterIDs, w.timeOf(0), policy.Kind, policy.Name, policy)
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
			FROM unnest($1::int[]) id`, w.clusterIDs, w.timeOf(0), e.Name, e.Reason, e.Owner, nullable(e.Expires))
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
