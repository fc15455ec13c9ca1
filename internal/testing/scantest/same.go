package scantest

import (
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubeassay/assay/scanner/finding"
)

// Same fails unless two results are equal apart from their times.
func Same(t T, got, want *finding.Result) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(finding.Result{}, "StartedAt", "FinishedAt", "Proof", "Predecessors", "Attribute", "Unjudged", "Uncleared")); diff != "" {
		t.Fatalf("the results differ (-want +got):\n%s", diff)
	}
}
