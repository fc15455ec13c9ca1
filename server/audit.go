// Package server is what runs for ever: the loop of scans, and the endpoints beside it.
package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Identity says what a source is called.
type Identity struct {
	// ReadUID gives a live cluster's UID, or "" where that is forbidden. It is nil for files.
	ReadUID func(context.Context) (string, error)
	// UID and Name are those that the user gave, if any.
	UID, Name string
	// DefaultName is the kubeconfig's name for the cluster.
	DefaultName string
}

// Audit scans one source.
type Audit struct {
	Scanner  *scanner.Scanner
	Identity Identity

	known scanner.Cluster
}

// ErrUnnamed says that a result cannot be recorded, as nothing identifies its source.
var ErrUnnamed = errors.New("recording needs --cluster-name here: files have no identity, and neither has a cluster whose kube-system namespace this account may not read")

// Identify finds out which cluster is behind the source now. An identity once known outlasts the
// right to read it, and is returned beside an error.
func (a *Audit) Identify(ctx context.Context) (scanner.Cluster, error) {
	id := a.Identity
	uid := id.UID
	if uid == "" && id.ReadUID != nil {
		var err error
		if uid, err = id.ReadUID(ctx); err != nil {
			return a.known, err
		}
	}
	uid = cmp.Or(uid, a.known.UID, id.Name)
	a.known = scanner.Cluster{UID: uid, Name: cmp.Or(id.Name, id.DefaultName, uid[:min(len(uid), 8)])}
	return a.known, nil
}

// Scan audits without recording.
func (a *Audit) Scan(ctx context.Context) (*finding.Result, error) {
	cluster, err := a.Identify(ctx)
	if err != nil {
		return nil, err
	}
	return a.Scanner.Scan(ctx, cluster)
}

// Record takes the cluster's lease, scans and commits. A scan that fails is recorded as such.
func (a *Audit) Record(ctx context.Context, db *store.Store, tick time.Time, options func() store.CommitOptions) (*finding.Result, store.Receipt, error) {
	cluster, failure := a.Identify(ctx)
	if cluster.UID == "" {
		return nil, store.Receipt{}, cmp.Or(failure, ErrUnnamed)
	}
	lease, err := db.Acquire(ctx, store.LeaseRequest{ClusterUID: cluster.UID, Name: cluster.Name, Rename: a.Identity.Name != "", Tick: tick, Wait: true})
	if err != nil {
		return nil, store.Receipt{}, err
	}
	defer lease.Release()
	cluster.Name = lease.Cluster
	var result *finding.Result
	var receipt store.Receipt
	if failure == nil {
		result, failure = a.Scanner.Scan(ctx, cluster)
	}
	if failure == nil {
		receipt, failure = lease.Commit(ctx, result, options())
	}
	if failure != nil && !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(failure, store.ErrLeaseLost) {
		// The first failure is the one to report, and may be the database's own.
		_ = lease.Fail(context.WithoutCancel(ctx), failure.Error())
	}
	return result, receipt, failure
}
