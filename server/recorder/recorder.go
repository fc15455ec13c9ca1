// Package recorder joins the scanner to the store. Both 'assay scan' and 'assay serve' record through it.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
	"github.com/kubeassay/assay/store"
)

// Recorder scans one source, and records each result.
type Recorder struct {
	Scanner  *scanner.Scanner
	Identity *Identity
	Store    *store.Store
	Sinks    []store.Sink
	// Prune consents to an audit that leaves out a part of the one on record. It holds for the first
	// commit only, or two servers with different audits would close each other's findings for ever.
	Prune bool
	// NextScan is nil for a scan that no schedule repeats.
	NextScan func() time.Time
	// NoObjects records findings alone.
	NoObjects bool
	// Retention is zero to keep all history.
	Retention time.Duration

	keeper     stored.Keeper
	clusterUID string
	hasRecord  bool
	retainedAt time.Time
}

// ErrRefused marks the error of a scan that may not change the audit on record, and wrote nothing.
var ErrRefused = errors.New("nothing was recorded")

// Record takes the cluster's lease, scans and commits. A scan that fails is recorded as such.
// The tick is the scheduled time that the scan stands for, if any.
func (r *Recorder) Record(ctx context.Context, tick time.Time) (*finding.Result, store.Receipt, error) {
	request, failure := r.Identity.leaseRequest(ctx)
	if request.ClusterUID == "" && !request.Named {
		return nil, store.Receipt{}, cmp.Or(failure, ErrUnnamed)
	}
	request.Tick = tick
	lease, err := r.Store.Acquire(ctx, request)
	if err != nil {
		r.hasRecord = r.hasRecord || errors.Is(err, store.ErrTickRecorded)
		return nil, store.Receipt{}, err
	}
	defer lease.Release()
	r.clusterUID = lease.ClusterUID
	if failure == nil {
		result, receipt, err := r.scanAndCommit(ctx, lease)
		if err == nil {
			return result, receipt, nil
		}
		failure = err
	}
	if refusal, refused := errors.AsType[*store.AuditError](failure); refused {
		failure = advise(refusal)
		if !r.hasRecord {
			return nil, store.Receipt{}, fmt.Errorf("%w: %w", ErrRefused, failure)
		}
	}
	if !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(failure, store.ErrLeaseLost) {
		// The first failure is the one to report, and may be the database's own.
		_ = lease.Fail(context.WithoutCancel(ctx), failure.Error())
	}
	return nil, store.Receipt{}, failure
}

// ClusterUID is the identity on record, or empty before the first lease.
func (r *Recorder) ClusterUID() string { return r.clusterUID }

func (r *Recorder) scanAndCommit(ctx context.Context, lease *store.Lease) (*finding.Result, store.Receipt, error) {
	intake, err := lease.Intake(ctx)
	if err != nil {
		return nil, store.Receipt{}, err
	}
	openKinds, err := lease.OpenKinds(ctx)
	if err != nil {
		return nil, store.Receipt{}, err
	}
	result, seen, err := r.Scanner.ScanAndShow(ctx, scanner.Cluster{UID: lease.ClusterUID, Name: lease.Cluster, OpenKinds: openKinds, LastScanAt: lease.LastAt, Intake: intake})
	if err != nil {
		return nil, store.Receipt{}, err
	}
	options := store.CommitOptions{Prune: r.Prune, Sinks: r.Sinks}
	if seen != nil && !r.NoObjects {
		options.Contents = sync.OnceValues(func() (*stored.Contents, error) { return r.keeper.Keep(*seen) })
		var encoding sync.WaitGroup
		encoding.Go(func() { _, _ = options.Contents() }) // The commit gets the same answer, and reports its error.
		defer encoding.Wait()
	}
	if r.NextScan != nil {
		options.NextScan = r.NextScan()
	}
	receipt, err := lease.Commit(ctx, result, options)
	if err != nil {
		return nil, receipt, err
	}
	r.Prune = false
	r.hasRecord = true
	return asRecorded(*result, receipt), receipt, nil
}

// asRecorded adds what only the history knows, so that a scan's output agrees with later answers.
func asRecorded(result finding.Result, receipt store.Receipt) *finding.Result {
	result.Cluster = receipt.Cluster
	if receipt.Policies != nil {
		result.Policies = receipt.Policies
	}
	if len(receipt.StoredAs) == 0 {
		return &result
	}
	result.Findings = slices.Clone(result.Findings)
	for i, f := range result.Findings {
		if stored, differs := receipt.StoredAs[f.Fingerprint]; differs {
			result.Findings[i] = new(*f)
			result.Findings[i].Fingerprint = stored
		}
	}
	return &result
}

func advise(refusal *store.AuditError) error {
	if refusal.ServedUntil.IsZero() {
		return fmt.Errorf("%w. Use 'assay scan --no-record' to look without recording, or --prune to make this the cluster's audit "+
			"and close the findings of what it leaves out", refusal)
	}
	return fmt.Errorf("%w. Use --no-record to look without recording. To change the audit, start the server with the new one and --prune "+
		"(one that was killed counts as running until %s)", refusal, refusal.ServedUntil.UTC().Format(time.RFC3339))
}

// Retain removes the cluster's old history, at most once an hour, and returns the number of rows that went.
// It may run beside Record.
func (r *Recorder) Retain(ctx context.Context, cluster string) (int64, error) {
	if r.Retention == 0 || time.Since(r.retainedAt) < time.Hour {
		return 0, nil
	}
	r.retainedAt = time.Now()
	return r.Store.Retain(ctx, cluster, r.Retention)
}
