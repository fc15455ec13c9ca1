package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// ErrNeedsAllTeams refuses a reader with a team limit what speaks of whole clusters.
var ErrNeedsAllTeams = errors.New("this is shown only to those who may see every team")

// NoObjectsError says that a question is well put, and that the objects which would answer it were not stored.
type NoObjectsError struct{ *InputError }

func (e NoObjectsError) Unwrap() error { return e.InputError }

// Snapshot is a cluster's objects as its last scan before some moment stored them.
type Snapshot struct {
	Cluster
	// Catalog is nil where no objects were stored then. Missing says why.
	Catalog *stored.Catalog
	Missing string

	// keptFrom is when the oldest objects on record were read, or zero if there are none.
	keptFrom time.Time
}

// Scan is the snapshot's part in an answer's coverage, given what the answer could not read in it.
// The gaps that the scan's own policies had do not count.
func (s Snapshot) Scan(gaps []finding.Gap) coverage.Scan {
	scan := coverage.Scan{Cluster: s.Name, Health: s.Health, ScannedAt: s.ScannedAt, Stale: s.Stale, FailedAt: s.FailedAt, Error: s.Error, Gaps: gaps}
	if scan.Health == coverage.Partial {
		scan.Health = coverage.Complete
	}
	if s.Catalog == nil {
		scan.Gaps = []finding.Gap{{Subject: "objects", Reason: s.Missing}}
	} else {
		scan.Namespaces = s.Catalog.Namespaces
	}
	return scan
}

// Snapshots lists those of f.Clusters, or of the fleet, at f.At. It is an error if one that is named
// has no objects for that time, or if none has.
func (r Reader) Snapshots(ctx context.Context, f Filter) (snapshots []Snapshot, err error) {
	if !r.everything {
		return nil, ErrNeedsAllTeams
	}
	err = r.ask(ctx, Filter{Clusters: f.Clusters, At: f.At}, func(q *question) error {
		snapshots, err = q.snapshots(ctx, "catalog")
		if err != nil {
			return err
		}
		return q.needObjects(snapshots, func(s Snapshot) bool { return s.Catalog != nil })
	})
	return snapshots, err
}

// needObjects refuses a question that would get an empty answer for want of objects.
func (q *question) needObjects(snapshots []Snapshot, hasThem func(Snapshot) bool) error {
	lacking := slices.DeleteFunc(slices.Clone(snapshots), hasThem)
	field := "cluster"
	if !q.At.IsZero() {
		field = "at"
	}
	switch {
	case len(snapshots) == 0:
		return NoObjectsError{&InputError{field, "no cluster is on record yet; record one with 'assay scan' or 'assay serve'"}}
	case len(lacking) == 0, q.Clusters == nil && len(lacking) < len(snapshots):
		return nil
	}
	earliest := slices.MinFunc(lacking, func(a, b Snapshot) int { return orFarFuture(a.keptFrom).Compare(orFarFuture(b.keptFrom)) })
	return NoObjectsError{&InputError{field, fmt.Sprintf("cluster %q: %s", earliest.Name, earliest.Missing)}}
}

func orFarFuture(t time.Time) time.Time {
	if t.IsZero() {
		return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return t
}

// snapshots reads of each catalog what an expression gives. Of the fleet it leaves out the clusters
// that had been retired, and those that were added later unless all were.
func (q *question) snapshots(ctx context.Context, catalog string) ([]Snapshot, error) {
	clusters := slices.DeleteFunc(slices.Clone(q.clusters), func(c Cluster) bool { return q.Clusters == nil && c.Retired() })
	existed := slices.DeleteFunc(slices.Clone(clusters), q.wasAddedLater)
	if len(existed) > 0 {
		clusters = existed
	}
	rows, _ := q.tx.Query(ctx, `
		SELECT (SELECT `+catalog+` FROM assay_v1.stored_catalogs WHERE cluster_id = c.id AND since <= c.at AND until > c.at ORDER BY until LIMIT 1),
			(SELECT min(since) FROM assay_v1.stored_catalogs WHERE cluster_id = c.id)
		FROM unnest($1::int[], $2::timestamptz[]) WITH ORDINALITY c (id, at, n) ORDER BY n`,
		mapped(clusters, func(c Cluster) int32 { return c.id }), mapped(clusters, func(c Cluster) pgtype.Timestamptz { return orNull(c.ScannedAt) }))
	var snapshots []Snapshot
	var encoded []byte
	var oldest pgtype.Timestamptz
	_, err := pgx.ForEachRow(rows, []any{&encoded, &oldest}, func() error {
		s := Snapshot{Cluster: clusters[len(snapshots)], keptFrom: oldest.Time}
		if oldest.Valid {
			s.keptFrom = latest(oldest.Time, s.KeptFrom)
		}
		s.read(encoded, q.moment)
		snapshots = append(snapshots, s)
		return nil
	})
	return snapshots, err
}

func (s *Snapshot) read(catalog []byte, moment time.Time) {
	switch {
	case s.Retired():
		s.Missing = "it was retired at " + s.RetiredAt.Format(time.RFC3339) + "; ask about an earlier time"
	case s.keptFrom.IsZero():
		s.Missing = "it has no objects on record: no scan has stored them yet. Version 0.1 and --no-store-objects record findings alone"
	case moment.Before(s.keptFrom):
		s.Missing = s.KeptOnlyFrom()
	case catalog == nil:
		s.Missing = "its scan of " + s.ScannedAt.Format(time.RFC3339) + " stored no objects; the earliest on record are from " + s.keptFrom.Format(time.RFC3339)
	default:
		s.Catalog = &stored.Catalog{}
		if err := json.Unmarshal(catalog, s.Catalog); err != nil { // One cluster's fault must not fail the fleet's answer.
			s.Catalog = nil
			s.Missing = fmt.Sprintf("the list of its objects is damaged: %v", err)
		}
	}
}

// Dated is something that was on record over [Since, Until). Until is zero while it still is.
type Dated[T any] struct {
	Value        T
	Since, Until time.Time
}

// HoldsAt reports whether it was on record at a moment.
func (d Dated[T]) HoldsAt(t time.Time) bool {
	return !d.Since.After(t) && (d.Until.IsZero() || d.Until.After(t))
}

// Objects gives the records of some kinds that held at any time from since up to the snapshot's scan.
func (r Reader) Objects(ctx context.Context, s Snapshot, kinds []string, since time.Time) (records []Dated[stored.Record], err error) {
	if !r.everything {
		return nil, ErrNeedsAllTeams
	}
	rows, _ := r.store.pool.Query(ctx, `
		SELECT `+objectColumns+` FROM assay_v1.stored_objects WHERE cluster_id = $1 AND kind = ANY ($2) AND until > $3 AND since <= $4`,
		s.id, kinds, since, s.ScannedAt)
	return pgx.CollectRows(rows, scanObject)
}

const objectColumns = `since, nullif(until, 'infinity'), kind, version, namespace, name, replicas, digest, body`

func scanObject(row pgx.CollectableRow) (d Dated[stored.Record], err error) {
	r := &d.Value
	err = row.Scan(&d.Since, nullableTime{&d.Until}, &r.Kind, &r.Version, &r.Namespace, &r.Name, &r.Replicas, &r.Digest, &r.Body)
	return d, err
}

// Catalogs gives those that held at any time from since up to the snapshot's scan.
func (r Reader) Catalogs(ctx context.Context, s Snapshot, since time.Time) ([]Dated[stored.Catalog], error) {
	if !r.everything {
		return nil, ErrNeedsAllTeams
	}
	rows, _ := r.store.pool.Query(ctx, `
		SELECT since, nullif(until, 'infinity'), catalog FROM assay_v1.stored_catalogs WHERE cluster_id = $1 AND until > $2 AND since <= $3 ORDER BY since`,
		s.id, since, s.ScannedAt)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (d Dated[stored.Catalog], err error) {
		var encoded []byte
		err = row.Scan(&d.Since, nullableTime{&d.Until}, &encoded)
		_ = json.Unmarshal(encoded, &d.Value) // A damaged one lists nothing, which is a gap.
		return d, err
	})
}

// KeptOnlyFrom names the earliest time that can be asked about. It rounds up, so that it can be typed as it stands.
func (s Snapshot) KeptOnlyFrom() string {
	return "its objects are kept only from " + s.keptFrom.Add(time.Second-1).Truncate(time.Second).Format(time.RFC3339)
}

// ObjectsKeptFrom is when the oldest objects that can be asked about were read, or zero if there are none.
func (s Snapshot) ObjectsKeptFrom() time.Time { return s.keptFrom }
