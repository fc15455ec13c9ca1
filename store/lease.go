package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

const leaseDuration = 15 * time.Second

// LeaseRequest names the cluster that is about to be scanned.
type LeaseRequest struct {
	// ClusterUID is empty for files, and where it may not be read. The name then identifies the cluster.
	ClusterUID string
	// Name is the display name that is wanted. A cluster that is already known keeps its own,
	// unless Named says that the user gave this one.
	Name  string
	Named bool
	// Files is set for a scan of files, which never share a history with a live cluster.
	Files bool
	// Tick is the scheduled time that this scan stands for, if any. Each is recorded once.
	Tick time.Time
	// Wait makes Acquire wait for another holder, and not return ErrHeld.
	Wait bool
	// Backdate stamps the scan with this time and not the database's, for tests and sample data.
	Backdate time.Time
}

// Lease is the right to record one scan of a cluster. Take it before the snapshot, so that scans
// are recorded in the order in which they looked. It renews itself until Commit succeeds, or
// until Fail or Release.
type Lease struct {
	// Cluster is the cluster's display name, which is unique in the database.
	Cluster string
	// ClusterUID is the identity on record, which goes into every fingerprint.
	ClusterUID string
	// Key identifies the scan.
	Key uuid.UUID
	// At is the scan's time by the database's clock, and always after the previous scan's.
	At time.Time
	// LastAt is that of the cluster's last result, or zero.
	LastAt time.Time

	store     *Store
	clusterID int32
	// newName is the name that the commit gives the cluster, if any.
	newName string
	// lastKey is that of the cluster's last commit.
	lastKey uuid.UUID
	epoch   int64
	tick    time.Time
	began   time.Time // by this process's clock

	stopRenewing context.CancelFunc
	renewed      chan struct{}
	released     bool
}

// Acquire takes a cluster's lease, and adds the cluster if it is new. Besides the errors of the
// database it returns ErrHeld and ErrTickRecorded.
func (s *Store) Acquire(ctx context.Context, request LeaseRequest) (*Lease, error) {
	if request.Name == "" || request.ClusterUID == "" && !request.Named {
		return nil, errors.New("to be recorded, a cluster needs a UID or an explicit name")
	}
	l := &Lease{store: s, Key: uuid.New(), tick: request.Tick}
	return l.acquire(ctx, request, func(ctx context.Context, tx pgx.Tx) error {
		name := storableName(request.Name)
		var mayRename bool
		err := tx.QueryRow(ctx, `SELECT * FROM assay.identify(nullif($1, ''), $2, $3, $4)`,
			storableName(request.ClusterUID), name, request.Named, !request.Files).Scan(&l.clusterID, &l.Cluster, &l.ClusterUID, &mayRename)
		if mayRename && request.Named && name != l.Cluster {
			l.newName = name
		}
		return err
	})
}

func (l *Lease) acquire(ctx context.Context, request LeaseRequest, identify func(context.Context, pgx.Tx) error) (*Lease, error) {
	for {
		err := retry(ctx, time.Second, func() error {
			ctx, cancel := context.WithTimeout(ctx, 2*leaseDuration)
			defer cancel()
			return l.store.write(ctx, func(tx pgx.Tx) error {
				if err := identify(ctx, tx); err != nil {
					return err
				}
				l.store.own(l.clusterID)
				return l.take(ctx, tx, request.Backdate)
			})
		})
		switch {
		case err == nil:
			renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
			l.began = time.Now()
			l.stopRenewing = stop
			l.renewed = make(chan struct{})
			go l.renew(renewing)
			return l, nil
		case !errors.Is(err, ErrHeld) || !request.Wait:
			return nil, err
		}
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrHeld, err)
		}
	}
}

// heldByAnother is a condition on assay.lease, where $2 is this holder and $3 a lease's duration.
// A lease that ends too far ahead counts as over, or a clock that steps back would stop all scans.
const heldByAnother = `holder IS DISTINCT FROM $2 AND until BETWEEN clock_timestamp() AND clock_timestamp() + 2 * $3::interval`

func (l *Lease) take(ctx context.Context, tx pgx.Tx, backdate time.Time) error {
	// A holder that froze in mid-commit, past the end of its lease, still has its locks.
	_, err := tx.Exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $4 AND datname = current_database() AND usename = current_user
			AND NOT EXISTS (SELECT FROM assay.lease WHERE cluster_id = $1 AND `+heldByAnother+`)`,
		l.clusterID, l.store.holder, leaseDuration, l.commitLabel())
	if err != nil {
		return err
	}
	// A tick before the last one is skipped only just after a scan, again for the sake of clocks.
	var recorded, held bool
	err = tx.QueryRow(ctx, `
		SELECT coalesce(last_tick = $4 OR last_tick > $4 AND last_at BETWEEN clock_timestamp() - interval '1m' AND clock_timestamp(), false),
			`+heldByAnother+`
		FROM assay.lease WHERE cluster_id = $1 FOR NO KEY UPDATE`,
		l.clusterID, l.store.holder, leaseDuration, orNull(l.tick)).Scan(&recorded, &held)
	switch {
	case recorded:
		return ErrTickRecorded
	case held:
		return ErrHeld
	case err != nil:
		return err
	}
	return tx.QueryRow(ctx, `
		UPDATE assay.lease SET holder = $2, epoch = epoch + 1, until = clock_timestamp() + $3 WHERE cluster_id = $1
		RETURNING epoch, greatest(coalesce($4, clock_timestamp()), last_at + interval '1 microsecond'),
			nullif(last_at, '-infinity'), (SELECT coalesce(last_key, $2) FROM assay.cluster WHERE id = $1)`,
		l.clusterID, l.store.holder, l.store.leaseDuration, orNull(backdate)).Scan(&l.epoch, &l.At, nullableTime{&l.LastAt}, &l.lastKey)
}

// commitLabel is the application name under which a commit for this cluster runs.
func (l *Lease) commitLabel() string { return fmt.Sprintf("assay commit %d", l.clusterID) }

// renew ignores failures: the commit finds out whether the lease has held.
func (l *Lease) renew(ctx context.Context) {
	defer close(l.renewed)
	interval := l.store.leaseDuration / 4
	for sleep(ctx, interval) == nil {
		attempt, cancel := context.WithTimeout(ctx, interval)
		_, _ = l.store.pool.Exec(attempt, `
			UPDATE assay.lease SET until = clock_timestamp() + $4 WHERE cluster_id = $1 AND epoch = $2 AND holder = $3`,
			l.clusterID, l.epoch, l.store.holder, l.store.leaseDuration)
		cancel()
	}
}

// Fail records that the scan gave no result, and releases the lease. No finding changes, and the
// tick can be tried again. After a Commit that succeeded unnoticed, it records nothing.
func (l *Lease) Fail(ctx context.Context, reason string) error {
	defer l.Release()
	return retry(ctx, time.Second, func() error {
		ctx, cancel := context.WithTimeout(ctx, leaseDuration)
		defer cancel()
		_, err := l.store.pool.Exec(ctx, `
			INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, status, error)
			VALUES ($1, $2, $3, $4, 'failed', $5) ON CONFLICT (cluster_id, key) DO NOTHING`,
			l.clusterID, l.Key, l.At, l.now(), storableText(reason))
		return err
	})
}

// Release gives the lease up without a record. It does nothing after Commit or Fail, so it can be
// deferred. If the database is out of reach, the lease runs out by itself.
func (l *Lease) Release() {
	if l.released {
		return
	}
	l.end()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, _ = l.store.pool.Exec(ctx, `UPDATE assay.lease SET holder = NULL, until = '-infinity' WHERE cluster_id = $1 AND epoch = $2`,
		l.clusterID, l.epoch)
}

func (l *Lease) end() {
	l.released = true
	l.stopRenewing()
	<-l.renewed
}

// now is the present on the scan's own time line, which a stepping clock does not disturb.
func (l *Lease) now() time.Time { return l.At.Add(time.Since(l.began)) }

// fenced runs work in a transaction that commits only if the lease has held, and that ends it.
// It can be repeated: recorded is asked first whether an earlier try has succeeded after all.
func (l *Lease) fenced(ctx context.Context, recorded func(pgx.Tx) (bool, error), work func(pgx.Tx, clusterRow) error) error {
	return l.store.write(ctx, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT last_key, audit, served_until FROM assay.cluster, set_config('application_name', $2, true)
			WHERE id = $1 FOR NO KEY UPDATE OF cluster`,
			l.clusterID, l.commitLabel())
		cluster, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByName[clusterRow])
		if err != nil {
			return err
		}
		// Only a statement that starts after the lock sees a commit that was still under way.
		if done, err := recorded(tx); done || err != nil {
			return err
		}
		if err := l.whileHeld(ctx, tx, `SELECT FROM assay.lease WHERE cluster_id = $1 AND epoch = $2 AND holder IS NOT NULL`); err != nil {
			return err
		}
		if err := work(tx, cluster); err != nil {
			return err
		}
		return l.whileHeld(ctx, tx, `
			UPDATE assay.lease SET holder = NULL, until = '-infinity', last_at = $3, last_tick = coalesce($4, last_tick)
			WHERE cluster_id = $1 AND epoch = $2`, l.At, orNull(l.tick))
	})
}

// clusterRow is what a writer learns as it locks the cluster.
type clusterRow struct {
	LastKey     uuid.NullUUID
	Audit       *finding.Audit
	ServedUntil pgtype.Timestamptz
}

// whileHeld runs a statement that finds the lease's row only if the lease is still this one.
func (l *Lease) whileHeld(ctx context.Context, tx pgx.Tx, sql string, args ...any) error {
	tag, err := tx.Exec(ctx, sql, append([]any{l.clusterID, l.epoch}, args...)...)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrLeaseLost
	}
	return err
}
