package scanner

import (
	"context"
	"time"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Read reads what some lookups ask for, as a scan would, and judges nothing. It is for commands
// that only answer a question. World.Conclusion gives what any analyses beside them conclude.
func Read(ctx context.Context, source snapshot.Source, options Options, lookups func(*snapshot.Catalog) []policy.Lookup, beside ...policy.Policy) (*policy.World, error) {
	s := New(source, &onlyLookups{lookups, beside}, options)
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
	beside  []policy.Policy
}

func (o *onlyLookups) Load(context.Context, snapshot.Source, *snapshot.Snapshot, time.Time) (*policy.Set, error) {
	set := &policy.Set{Policies: []policy.Member{{Policy: o}}}
	for _, p := range o.beside {
		set.Policies = append(set.Policies, policy.Member{Policy: p})
	}
	return set, nil
}

func (o *onlyLookups) Plan(catalog *snapshot.Catalog) policy.Plan {
	return policy.Plan{Lookups: o.lookups(catalog)}
}

func (*onlyLookups) Judge(*policy.Input) policy.Verdict { return policy.Miss("it has no targets") }
