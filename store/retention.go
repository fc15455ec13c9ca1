package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

const (
	day            = 24 * time.Hour
	retentionBatch = 5000
)

// Retain removes a cluster's history from before the last keep, in short transactions, and
// returns the number of rows that went. It never removes an open finding, nor anything that an
// answer about the time kept depends on. It is cheap when there is nothing to do, so it can
// follow every scan.
func (s *Store) Retain(ctx context.Context, cluster string, keep time.Duration) (removed int64, err error) {
	if keep < day {
		return 0, badInput("retention", "keep at least one day")
	}
	var now time.Time
	var id int32
	if err := s.pool.QueryRow(ctx, `SELECT id, now() FROM assay.cluster WHERE name = $1`, storableName(cluster)).Scan(&id, &now); err != nil {
		return 0, needsOwner(orUnknownCluster(err, cluster))
	}
	// One day more, since a trend's first point sums up the day before it.
	horizon := now.Add(-keep - day).Truncate(day)
	// The horizon moves first, so that no query takes a history with holes for a whole one.
	_, err = s.pool.Exec(ctx, `
		UPDATE assay.cluster SET kept_from = $2
		WHERE id = $1 AND kept_from < $2 AND EXISTS (SELECT FROM assay.scan WHERE cluster_id = $1 AND started_at <= $2)`, id, horizon)
	if err != nil {
		return 0, err
	}
	for _, old := range []struct{ table, condition string }{
		{"past_state", `until <= $2`},
		{"tally", `severity = ANY ('{1,2,3,4,5}') AND at <= $2 AND EXISTS (
			SELECT FROM assay.tally later WHERE (later.cluster_id, later.severity) = (old.cluster_id, old.severity)
				AND later.at > old.at AND later.at <= $2 OFFSET 0)`},
		{"daily_tally", `at <= $2`},
		{"scan", `started_at < (SELECT max(started_at) FROM assay.scan WHERE cluster_id = $1 AND started_at <= $2 AND leading_scan)
			AND started_at IS DISTINCT FROM (
				SELECT max(started_at) FROM assay.scan WHERE cluster_id = $1 AND started_at <= $2 AND status = 'complete' AND NOT narrow)`},
		{"census", `at < (SELECT max(at) FROM assay.census WHERE cluster_id = $1 AND at <= $2)`},
		{"catalog", `until <= $2`},
		{"object", `until <= $2`},
		{"image", `until <= $2`},
		{"image_report", `until <= $2`},
		{"policy", `until <= $2`},
		{"exception", `until <= $2`},
		{"notice", `at <= $2::timestamptz - interval '15 days' AND key NOT LIKE 'silent %'`},
		{"outbox", `created_at <= $2`},
	} {
		sql := fmt.Sprintf(`
			DELETE FROM assay.%[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM assay.%[1]s old WHERE cluster_id = $1 AND %s LIMIT %d))`,
			old.table, old.condition, retentionBatch)
		for deleted := int64(retentionBatch); deleted == retentionBatch; removed += deleted {
			tag, err := s.pool.Exec(ctx, sql, id, horizon)
			if err != nil {
				return removed, fmt.Errorf("removing old history: %w", err)
			}
			deleted = tag.RowsAffected()
		}
	}
	return removed, nil
}

// Retirement says what Retire did.
type Retirement struct {
	// Name is the one under which the cluster's history is kept.
	Name   string
	Closed int
}

// Retire closes the findings of a cluster that is gone as out of scope, takes its login's access
// away and frees its name. The history stays. A cluster with a recent scan is refused unless force is set.
func (s *Store) Retire(ctx context.Context, cluster string, force bool) (r Retirement, err error) {
	l := &Lease{store: s, Key: uuid.New()}
	_, err = l.acquire(ctx, LeaseRequest{Wait: true}, func(ctx context.Context, tx pgx.Tx) error {
		var stale bool
		var scannedAt time.Time
		err := tx.QueryRow(ctx, `SELECT cluster_id, stale, scanned_at FROM assay_v1.clusters WHERE cluster = $1 AND retired_at IS NULL`,
			storableName(cluster)).Scan(&l.clusterID, &stale, nullableTime{&scannedAt})
		if err == nil && !stale && !force {
			return badInput("cluster", "%q was scanned at %s and does not seem to be gone: stop its scanner, and give --force",
				cluster, scannedAt.Format(time.RFC3339))
		}
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO assay.lease (cluster_id) VALUES ($1) ON CONFLICT DO NOTHING`, l.clusterID)
		}
		return orUnknownCluster(err, cluster)
	})
	if err != nil {
		return r, needsOwner(err)
	}
	defer l.Release()
	nothing := &finding.Result{Proof: func(finding.Open) finding.CloseReason { return finding.OutOfScope }}
	err = l.fenced(ctx, func(pgx.Tx) (bool, error) { return false, nil }, func(tx pgx.Tx, _ clusterRow) error {
		open, err := loadLedger(ctx, tx, l.clusterID, nil)
		if err != nil {
			return err
		}
		changes, _, err := open.advance(nothing, nil, l.At)
		if err != nil {
			return err
		}
		r.Closed = len(changes.closed)
		if err := l.writeSpans(ctx, tx, changes); err != nil {
			return err
		}
		if _, err := l.writePolicies(ctx, tx, nothing); err != nil {
			return err
		}
		if err := l.writeContents(ctx, tx, nil, nil); err != nil {
			return err
		}
		if err := l.writeImageReports(ctx, tx, nil); err != nil {
			return err
		}
		exceptions, err := l.loadExceptions(ctx, tx)
		if err != nil {
			return err
		}
		if err := l.writeExceptions(ctx, tx, nothing, exceptions, nil); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			WITH forgotten AS (DELETE FROM assay.sink WHERE cluster_id = $1)
			UPDATE assay.cluster SET retired_at = $2, last_key = $3, login = NULL, audit = NULL, served_until = NULL WHERE id = $1`,
			l.clusterID, l.At, l.Key)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT assay.rename(id, name || '-retired-' || id, $2) FROM assay.cluster WHERE id = $1`, l.clusterID, l.At).Scan(&r.Name)
	})
	return r, needsOwner(err)
}

func orUnknownCluster(err error, name string) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return unknownCluster(name)
	}
	return err
}

func unknownCluster(name string) error {
	return badInput("cluster", "no active cluster is named %q; 'assay cluster list' shows them", name)
}

func needsOwner(err error) error {
	if hasCode(err, codeNotAllowed) {
		return fmt.Errorf("this needs the login that owns the database: %w", err)
	}
	return err
}
