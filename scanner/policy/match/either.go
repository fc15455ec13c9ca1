package match

import (
	"slices"

	"github.com/kubeassay/assay/scanner/policy"
)

// Any is the criterion that one of the alternatives holds. One that does outweighs one that could not be decided.
func Any(miss string, alternatives ...All) Criterion {
	all := slices.Concat(alternatives...)
	needsNamespace := slices.ContainsFunc(all, func(c Criterion) bool { return c.NeedsNamespace })
	return Criterion{Miss: miss, Reads: all.Reads(), NeedsNamespace: needsNamespace, Holds: func(in *policy.Input) (bool, error) {
		var undecided error
		known := in.Gap()
		for _, alternative := range alternatives {
			missed, err := alternative.firstMiss(in)
			if missed == nil && err == nil {
				in.SetGap(known)
				return true, nil
			}
			if undecided == nil {
				undecided = err
			}
		}
		return false, undecided
	}}
}

// Not is the criterion that another does not hold.
func Not(c Criterion) Criterion {
	holds := c.Holds
	c.Holds = func(in *policy.Input) (bool, error) {
		held, err := holds(in)
		return !held, err
	}
	return c
}
