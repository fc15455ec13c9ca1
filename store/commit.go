package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

const (
	// commitPatience is how long a commit waits for a database that has gone away.
	commitPatience = 30 * time.Second
	// unscheduledSilence is how long a cluster that names no next scan may go without one.
	unscheduledSilence = 26 * time.Hour
)

// CommitOptions say what a scan stands for.
type CommitOptions struct {
	// Prune says that the scan speaks for the cluster's whole audit. Findings, policies and
	// exceptions that are no longer part of it then end.
	Prune bool
	// NextScan is when the schedule next fires, if there is one. A cluster that misses it by
	// enough counts as silent.
	NextScan time.Time
	// Sinks each get a digest in the outbox, if there is news for them.
	Sinks []Sink
}

// Receipt says what a commit did.
type Receipt struct {
	ScanID               int64
	Open, Opened, Closed int
	// Narrow is set if the scan left out policies, rules or namespaces that are on record.
	Narrow bool
	// Fresh counts the findings that opened without an exception, by severity.
	Fresh map[finding.Severity]int
	// Held lists the findings that stay open although the result lacks them. They have their key,
	// result, severity, team and exception, but not always a message.
	Held []*finding.Finding
}

// Commit records a result in one transaction, and releases the lease if it succeeds. It waits for
// a database that is briefly out of reach, and records the scan once even if an answer is lost.
// It returns ErrLeaseLost if another scanner has taken over.
func (l *Lease) Commit(ctx context.Context, result *finding.Result, options CommitOptions) (Receipt, error) {
	if result.Status != finding.Complete && result.Status != finding.Partial {
		return Receipt{}, fmt.Errorf("a result with status %q cannot be recorded", result.Status)
	}
	c := &commit{Lease: l, result: result, options: options, ledger: l.store.ledgerOf(l.clusterID)}
	err := retry(ctx, commitPatience, func() error {
		// A connection can hang without ever failing.
		ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(len(result.Findings))*time.Millisecond)
		defer cancel()
		return l.fenced(ctx,
			func(tx pgx.Tx) (bool, error) { return c.recorded(ctx, tx) },
			func(tx pgx.Tx, cluster clusterRow) error { return c.write(ctx, tx, cluster) })
	})
	if errors.Is(err, ErrLeaseLost) {
		l.end()
	}
	if err != nil {
		l.store.keepLedger(l.clusterID, nil) // it may be the cause
		return Receipt{}, fmt.Errorf("recording the scan: %w", err)
	}
	l.end()
	l.store.keepLedger(l.clusterID, c.next)
	if c.next != nil {
		c.receipt.Held = c.next.held()
	}
	return c.receipt, nil
}

// commit is one call of Commit.
type commit struct {
	*Lease
	result  *finding.Result
	options CommitOptions
	ledger  *ledger // what was open before, if this process knows
	next    *ledger // what is open afterwards
	receipt Receipt
}

func (c *commit) recorded(ctx context.Context, tx pgx.Tx) (bool, error) {
	r := &c.receipt
	err := tx.QueryRow(ctx, `SELECT id, open, opened, closed, narrow FROM assay.scan WHERE cluster_id = $1 AND key = $2 AND status <> 'failed'`,
		c.clusterID, c.Key).Scan(&r.ScanID, &r.Open, &r.Opened, &r.Closed, &r.Narrow)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (c *commit) write(ctx context.Context, tx pgx.Tx, cluster clusterRow) (err error) {
	if c.ledger == nil || !cluster.lastKey.Valid || c.ledger.key != cluster.lastKey.UUID {
		if c.ledger, err = loadLedger(ctx, tx, c.clusterID); err != nil {
			return err
		}
	}
	changes, next, err := c.ledger.advance(c.result, c.options.Prune, c.At)
	if err != nil {
		return err
	}
	c.next, next.key = next, c.Key
	c.receipt = Receipt{Open: next.size(), Opened: len(changes.opened), Closed: len(changes.closed), Fresh: map[finding.Severity]int{}}
	for _, opened := range changes.opened {
		if opened.Exception == nil {
			c.receipt.Fresh[opened.Severity]++
		}
	}
	if err := c.writeSpans(ctx, tx, changes); err != nil {
		return err
	}
	if c.receipt.Narrow, err = c.writePolicies(ctx, tx, c.result, c.options.Prune); err != nil {
		return err
	}
	if err := c.writeExceptions(ctx, tx, c.result, c.options.Prune); err != nil {
		return err
	}
	if err := c.writeScan(ctx, tx); err != nil {
		return err
	}
	if err := c.writeDigests(ctx, tx); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE assay.cluster SET last_key = $2, retired_at = NULL WHERE id = $1`, c.clusterID, c.Key)
	return err
}

// writeScan records the scan and its gaps. A narrow scan does not speak for the cluster: it must
// not hide the gaps or the silence of a wider one. Only where no schedule will soon tell of its own
// gaps does it lead, and then it takes those of the wider scan along, and its deadline.
// A pruning scan may come from a schedule that assay does not see, such as a CronJob's.
func (c *commit) writeScan(ctx context.Context, tx pgx.Tx) error {
	scheduled := !c.options.NextScan.IsZero()
	finishedAt := c.now()
	staleAt := finishedAt.Add(unscheduledSilence)
	if scheduled {
		wait := max(0, time.Until(c.options.NextScan))
		staleAt = finishedAt.Add(wait + min(max(2*wait, 5*time.Minute), time.Hour) + 2*finishedAt.Sub(c.At))
	}
	r := &c.receipt
	var inheritFrom *int64
	err := tx.QueryRow(ctx, `
		WITH last AS (SELECT id, scheduled, pruning, stale_at FROM assay.scan WHERE cluster_id = $1 AND leading_scan ORDER BY started_at DESC LIMIT 1),
		beside AS (SELECT stale_at FROM last WHERE scheduled AND NOT $6 AND (stale_at > $3 OR $7)),
		whole AS (
			SELECT pruning FROM last
			UNION ALL
			SELECT pruning FROM assay.scan WHERE cluster_id = $1 AND started_at > $3::timestamptz - $16::interval AND stale_at > $3)
		INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, stale_at, scheduled, narrow, leading_scan,
			status, objects, open, opened, closed, namespaces, excluded, pruning)
		SELECT $1, $2, $3, $4, coalesce(beside.stale_at, (SELECT stale_at FROM last WHERE $7), $5), $6 OR beside.stale_at IS NOT NULL, $7,
			NOT $7 OR $8 = 'partial' AND beside.stale_at IS NULL AND NOT EXISTS (SELECT FROM whole WHERE pruning),
			$8, $9, $10, $11, $12, $13, $14, $15
		FROM (SELECT) one LEFT JOIN beside ON true RETURNING id, (SELECT id FROM last WHERE narrow AND leading_scan)`,
		c.clusterID, c.Key, c.At, finishedAt, staleAt, scheduled, r.Narrow, c.result.Status, c.result.Objects, r.Open, r.Opened, r.Closed,
		storableNames(c.result.Namespaces), storableNames(c.result.Excluded), c.options.Prune, unscheduledSilence).Scan(&r.ScanID, &inheritFrom)
	if err != nil || len(c.result.Gaps) == 0 && inheritFrom == nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO assay.gap SELECT $1::int, $2::bigint, * FROM (
			SELECT * FROM unnest($4::text[], $5::text[])
			UNION ALL
			SELECT subject, reason FROM assay.gap WHERE cluster_id = $1 AND scan_id = $3 AND subject <> ALL ($4)) gaps`,
		c.clusterID, r.ScanID, inheritFrom,
		mapped(c.result.Gaps, func(g finding.Gap) string { return storableText(g.Subject) }),
		mapped(c.result.Gaps, func(g finding.Gap) string { return storableText(g.Reason) }))
	return err
}

// own notes that this process scans a cluster.
func (s *Store) own(clusterID int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.ledgers[clusterID]; !known {
		s.ledgers[clusterID] = nil
	}
}

func (s *Store) ledgerOf(clusterID int32) *ledger {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledgers[clusterID]
}

func (s *Store) keepLedger(clusterID int32, l *ledger) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledgers[clusterID] = l
}
