package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Delivery is a digest that this process has claimed from the outbox.
type Delivery struct {
	Digest Digest
	// Attempts counts the tries, this one included.
	Attempts int

	id        int64
	clusterID *int32
}

// Backlog is what waits in the outbox.
type Backlog struct {
	Depth int
	// Age is that of the oldest digest.
	Age time.Duration
}

// ownOutbox selects the rows that are this process's to send; $1 is ownClusters, and $2 ownRoutes.
const ownOutbox = `(cluster_id = ANY ($1) OR cluster_id = (SELECT assay.own_cluster()) OR cluster_id IS NULL)
	AND (route IS NULL OR route = ANY ($2))`

func (s *Store) ownRoutes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.routes)
}

// addRoute notes that this process's sink leads to a destination, and returns the name of that pair.
func (s *Store) addRoute(sink, destination string) string {
	route := hashOf(sink + " " + destination)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.routes, route) {
		s.routes = append(s.routes, route)
	}
	return route
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (s *Store) ownClusters() []int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.ledgers))
}

func enqueue(ctx context.Context, tx pgx.Tx, sender *int32, sink, route string, digest Digest) error {
	payload, err := storableJSON(digest)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO assay.outbox (cluster_id, sink, route, payload) VALUES ($1, $2, nullif($3, ''), $4)`,
		sender, sink, route, payload)
	return err
}

// Claim takes the sink's oldest digest, if it is due, and keeps it from other replicas for the
// given time. It returns nil if there is none. Later digests wait behind it, so that they arrive
// in order; only one that was given up on lets them pass.
func (s *Store) Claim(ctx context.Context, sink string, hold time.Duration) (*Delivery, error) {
	var d Delivery
	err := s.pool.QueryRow(ctx, `
		UPDATE assay.outbox SET next_at = clock_timestamp() + $4, attempts = attempts + 1
		WHERE `+ownOutbox+` AND next_at <= clock_timestamp() AND id = (
			SELECT min(id) FROM assay.outbox WHERE `+ownOutbox+` AND sink = $3 AND (NOT refused OR next_at <= clock_timestamp()))
		RETURNING id, cluster_id, attempts, payload`,
		s.ownClusters(), s.ownRoutes(), sink, hold).Scan(&d.id, &d.clusterID, &d.Attempts, &d.Digest)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &d, nil
}

// Delivered removes a digest from the outbox.
func (s *Store) Delivered(ctx context.Context, d *Delivery) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM assay.outbox WHERE cluster_id IS NOT DISTINCT FROM $1 AND id = $2`, d.clusterID, d.id)
	return err
}

// Postpone sets when a digest is next tried. If the receiver refused this very digest, later
// ones do not wait for it.
func (s *Store) Postpone(ctx context.Context, d *Delivery, wait time.Duration, refused bool) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE assay.outbox SET next_at = clock_timestamp() + $3, refused = $4 WHERE cluster_id IS NOT DISTINCT FROM $1 AND id = $2`,
		d.clusterID, d.id, wait, refused)
	return err
}

// Backlog measures what waits for the given sinks.
func (s *Store) Backlog(ctx context.Context, sinks []Sink) (b Backlog, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(*), coalesce(now() - min(created_at), '0') FROM assay.outbox WHERE `+ownOutbox+` AND sink = ANY ($3)`,
		s.ownClusters(), s.ownRoutes(), sinkNames(sinks)).Scan(&b.Depth, &b.Age)
	return b, err
}

// NoticeSilences queues a digest for each cluster of the fleet whose scans have stopped. However
// many servers look, a destination hears of each silence once: destination is any text that is
// the same where the receiver is, and only its hash reaches the database. Only a process
// that has made this call with the same sink and destination can claim the digests.
func (s *Store) NoticeSilences(ctx context.Context, sink, destination string) error {
	route := s.addRoute(sink, destination)
	return s.write(ctx, func(tx pgx.Tx) error {
		var (
			digests []Digest
			sender  *int32
			cluster string
			silence Silence
			now     time.Time
		)
		err := forEach(ctx, tx, `
			SELECT cluster, scanned_at, coalesce(error, ''), now(), coalesce(assay.own_cluster(), ($2::int[])[1])
			FROM assay.claim_silences($1)`,
			[]any{hashOf(destination), s.ownClusters()}, []any{&cluster, &silence.LastScanAt, &silence.Error, &now, &sender},
			func() {
				digests = append(digests, Digest{Key: uuid.NewString(), Cluster: cluster, At: now, Silence: new(silence)})
			})
		for i := 0; err == nil && i < len(digests); i++ {
			err = enqueue(ctx, tx, sender, sink, route, digests[i])
		}
		return err
	})
}
