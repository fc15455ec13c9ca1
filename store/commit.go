package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

const (
	// commitPatience is how long a commit waits for a database that has gone away.
	commitPatience = 30 * time.Second
	// unscheduledSilence is how long a cluster that names no next scan may go without one.
	unscheduledSilence = 26 * time.Hour
)

// CommitOptions say what a scan stands for.
type CommitOptions struct {
	// Prune consents to an audit that leaves out a part of the one on record, whose findings then close.
	Prune bool
	// NextScan is when the schedule next fires, if there is one. A cluster that misses it by
	// enough counts as silent.
	NextScan time.Time
	// Contents gives the objects that the scan read. It is asked once the findings are written, so that
	// they can be encoded meanwhile. Nil ends the storing of objects.
	Contents func() (*stored.Contents, error)
	// Sinks each get a digest in the outbox, if there is news for them.
	Sinks []Sink
}

// Receipt says what a commit did.
type Receipt struct {
	ScanID               int64
	Open, Opened, Closed int
	// Cluster is the cluster's name from this scan on.
	Cluster string
	// Fresh counts the findings about configuration that opened without an exception, and
	// FreshVulnerabilities the others.
	Fresh, FreshVulnerabilities map[finding.Severity]int
	// Stock counts all that is open afterwards, also what the result lacks. It is nil where that is not known.
	Stock func() Stock
	// Policies has the result's, and those on record whose source it could not read.
	Policies []finding.Policy
	// StoredAs gives the fingerprint on record for each finding that has another in the result,
	// because it opened under a former name of its rule.
	StoredAs map[string]string
}

// Commit records a result in one transaction, and releases the lease if it succeeds. It waits for
// a database that is briefly out of reach, and records the scan once even if an answer is lost.
// It returns ErrLeaseLost if another scanner has taken over, and an *AuditError, with nothing
// written, where the result may not replace the audit on record.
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
	if refusal, refused := errors.AsType[*AuditError](err); refused {
		return Receipt{}, refusal
	}
	if err != nil {
		l.store.keepLedger(l.clusterID, nil) // it may be the cause
		return Receipt{}, fmt.Errorf("recording the scan: %w", err)
	}
	l.end()
	l.store.keepLedger(l.clusterID, c.next)
	if c.next != nil {
		c.receipt.Stock = c.next.stock
		c.receipt.StoredAs = c.next.storedAs
	}
	c.receipt.Cluster = l.Cluster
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
	err := tx.QueryRow(ctx, `SELECT id, open, opened, closed FROM assay.scan WHERE cluster_id = $1 AND key = $2 AND status <> 'failed'`,
		c.clusterID, c.Key).Scan(&r.ScanID, &r.Open, &r.Opened, &r.Closed)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

func (c *commit) scheduled() bool { return !c.options.NextScan.IsZero() }

func (c *commit) write(ctx context.Context, tx pgx.Tx, cluster clusterRow) error {
	audit, err := c.checkAudit(cluster)
	if err != nil {
		return err
	}
	if c.newName != "" {
		if err := tx.QueryRow(ctx, `SELECT assay.rename($1, $2, $3)`, c.clusterID, c.newName, c.At).Scan(&c.Cluster); err != nil {
			return err
		}
	}
	changes, err := c.writeFindings(ctx, tx, cluster)
	if err != nil {
		return err
	}
	if err := c.storeContents(ctx, tx); err != nil {
		return err
	}
	policies, err := c.writePolicies(ctx, tx, c.result)
	if err != nil {
		return err
	}
	c.receipt.Policies = policies
	if err := c.writeSeen(ctx, tx, changes); err != nil {
		return err
	}
	if err := c.writeScan(ctx, tx, policies); err != nil {
		return err
	}
	if err := c.writeDigests(ctx, tx); err != nil {
		return err
	}
	return c.writeCluster(ctx, tx, audit)
}

func (c *commit) storeContents(ctx context.Context, tx pgx.Tx) error {
	if c.options.Contents == nil {
		c.next.contents = nil
		return c.writeContents(ctx, tx, c.ledger.contents, nil)
	}
	stop := keepAlive(ctx, tx)
	contents, err := c.options.Contents()
	stop()
	c.next.contents = contents
	if err != nil || contents == c.ledger.contents {
		return err
	}
	return c.writeContents(ctx, tx, c.ledger.contents, contents)
}

func (c *commit) writeFindings(ctx context.Context, tx pgx.Tx, cluster clusterRow) (*changes, error) {
	exceptions, err := c.loadExceptions(ctx, tx)
	if err != nil {
		return nil, err
	}
	if c.ledger == nil || !cluster.LastKey.Valid || c.ledger.key != cluster.LastKey.UUID {
		c.ledger, err = loadLedger(ctx, tx, c.clusterID, c.result.Findings)
		if err != nil {
			return nil, err
		}
	}
	stop := keepAlive(ctx, tx)
	changes, next, err := c.ledger.advance(c.result, unreadExceptions(c.result, exceptions), c.At)
	stop()
	if err != nil {
		return nil, err
	}
	if err := c.writeExceptions(ctx, tx, c.result, exceptions, changes.waitingUnder); err != nil {
		return nil, err
	}
	next.key = c.Key
	c.next = next
	c.receipt = Receipt{Open: next.size(), Opened: len(changes.opened), Closed: len(changes.closed), Fresh: map[finding.Severity]int{}}
	c.receipt.FreshVulnerabilities = map[finding.Severity]int{}
	for _, opened := range changes.opened {
		switch {
		case opened.Exception != nil:
		case opened.PolicyKind == finding.VulnerabilityKind:
			c.receipt.FreshVulnerabilities[opened.Severity]++
		default:
			c.receipt.Fresh[opened.Severity]++
		}
	}
	return changes, c.writeSpans(ctx, tx, changes)
}

// writeSeen adds the namespaces and teams that no earlier scan came across.
func (c *commit) writeSeen(ctx context.Context, tx pgx.Tx, changes *changes) error {
	namespaces, teams := map[string]bool{}, map[string]bool{}
	for _, s := range changes.opened {
		namespaces[s.Resource.Namespace] = true
		teams[s.Team] = true
	}
	for _, s := range changes.restated {
		teams[s.Team] = true
	}
	_, err := tx.Exec(ctx, `
		INSERT INTO assay.seen
		SELECT @cluster::int, 'namespace', unnest(@namespaces::text[]), @at::timestamptz
		UNION ALL
		SELECT @cluster, 'team', unnest(@teams::text[]), @at
		ON CONFLICT DO NOTHING`,
		pgx.NamedArgs{
			"cluster": c.clusterID, "at": c.At,
			"namespaces": storableNames(slices.Concat(slices.Collect(maps.Keys(namespaces)), c.result.SeenNamespaces)),
			"teams":      storableNames(slices.Concat(slices.Collect(maps.Keys(teams)), c.result.SeenTeams)),
		})
	return err
}

// writeScan records the scan and its gaps. One that runs beside a server leaves the time at which
// the cluster goes silent as it is, or it would hide for a day that the server has stopped.
func (c *commit) writeScan(ctx context.Context, tx pgx.Tx, policies []finding.Policy) error {
	finishedAt := c.now()
	staleAt := finishedAt.Add(unscheduledSilence)
	if c.scheduled() {
		wait := max(0, time.Until(c.options.NextScan))
		staleAt = finishedAt.Add(wait + min(max(2*wait, 5*time.Minute), time.Hour) + 2*finishedAt.Sub(c.At))
	}
	intake, err := c.writeIntake(ctx, tx)
	if err != nil {
		return err
	}
	r, result := &c.receipt, c.result
	err = tx.QueryRow(ctx, `
		INSERT INTO assay.scan (cluster_id, key, started_at, finished_at, stale_at, leading_scan, status, objects, open, opened, closed,
			namespaces, excluded, policies_unread, policies_not_run, swept, intake, workloads, reported, images_digest, teams_left_out)
		VALUES (@cluster, @key, @at, @finished_at, coalesce((
				SELECT last.stale_at FROM assay.cluster c, LATERAL (
					SELECT stale_at FROM assay.scan WHERE cluster_id = c.id AND leading_scan ORDER BY started_at DESC LIMIT 1) last
				WHERE c.id = @cluster AND c.served_until > @at AND last.stale_at > @at AND NOT @scheduled), @stale_at),
			true, @status, @objects, @open, @opened, @closed, @namespaces, @excluded, @policies_unread, @policies_not_run, @swept,
			@intake, @workloads, @reported, @images_digest,
			-- A scan of some namespaces may not know the others, so a team that it did not meet counts as left out too.
			@teams_left_out::text[] || ARRAY(SELECT name::text FROM assay.seen
				WHERE cardinality(@namespaces::text[]) > 0 AND cluster_id = @cluster AND kind = 'team' AND name <> ALL (@teams::text[])))
		RETURNING id`,
		pgx.NamedArgs{
			"cluster": c.clusterID, "key": c.Key, "at": c.At, "finished_at": finishedAt, "stale_at": staleAt, "scheduled": c.scheduled(),
			"status": result.Status, "objects": result.Objects, "open": r.Open, "opened": r.Opened, "closed": r.Closed,
			"namespaces": storableNames(result.Namespaces), "excluded": storableNames(result.Excluded), "policies_unread": result.PoliciesUnread,
			"policies_not_run": coverage.Assess([]coverage.Scan{{Policies: policies}}, coverage.Question{}).PoliciesNotRun,
			"swept":            coverage.Sweeps(policies),
			"intake":           intake.encoded, "workloads": intake.workloads, "reported": intake.reported, "images_digest": intake.imagesDigest,
			"teams_left_out": storableNames(result.TeamsLeftOut), "teams": storableNames(result.SeenTeams),
		}).Scan(&r.ScanID)
	if err != nil || len(result.Gaps) == 0 {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO assay.gap SELECT $1::int, $2::bigint, * FROM unnest($3::text[], $4::text[])`,
		c.clusterID, r.ScanID,
		mapped(result.Gaps, func(g finding.Gap) string { return storableText(g.Subject) }),
		mapped(result.Gaps, func(g finding.Gap) string { return storableText(g.Reason) }))
	return err
}

// own notes that this process scans a cluster.
func (s *Store) own(clusterID int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastLeased = clusterID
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
