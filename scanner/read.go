package scanner

import (
	"context"
	"time"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Read reads what some lookups ask for, as a scan would, and judges nothing. It is for commands
// that only answer a question.
func Read(ctx context.Context, source snapshot.Source, options Options, lookups func(*snapshot.Catalog) []policy.Lookup) (*policy.World, error) {
	s := New(source, &onlyLookups{lookups}, options)
	run, err := s.prepare(ctx, Cluster{})
	if err != nil {
		return nil, err
	}
	_, err = s.complete(ctx, run)
	return run.world, err
}

// onlyLookups is a policy with no targets, and the set that holds it.
type onlyLookups struct {
	lookups func(*snapshot.Catalog) []policy.Lookup
}

func (o *onlyLookups) Load(context.Context, snapshot.Source, *snapshot.Snapshot, time.Time) (*policy.Set, error) {
	return &policy.Set{Policies: []policy.Member{{Policy: o}}}, nil
}

func (o *onlyLookups) Plan(catalog *snapshot.Catalog) policy.Plan {
	return policy.Plan{Lookups: o.lookups(catalog)}
}

func (*onlyLookups) Judge(*policy.Input) policy.Verdict { return policy.Miss("it has no targets") }
