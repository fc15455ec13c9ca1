package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

const day = 24 * time.Hour

// must unwraps a result that a test cannot do without.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openStore(t *testing.T) (*store.Store, string) {
	t.Helper()
	url := testdb.URL(t)
	return testdb.Open(t, url), url
}

// found makes a high finding of team checkout on a Deployment in namespace shop.
func found(cluster, name string, changes ...func(*finding.Finding)) *finding.Finding {
	f := &finding.Finding{
		Policy: "pod-security", PolicyKind: "PodSecurity", Rule: "privileged", Result: finding.Fail, Severity: finding.High,
		Message: "container must not be privileged", Team: "checkout",
		Resource: finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name},
	}
	for _, change := range changes {
		change(f)
	}
	f.Fingerprint = f.Key().Fingerprint(cluster)
	return f
}

// resultOf makes a complete result that proves every absent finding fixed.
func resultOf(findings ...*finding.Finding) *finding.Result {
	result := &finding.Result{
		Status: finding.Complete, Objects: len(findings), Findings: slices.SortedFunc(slices.Values(findings), finding.Compare),
		Proof: func(finding.Open) finding.CloseReason { return finding.Fixed },
		Policies: []finding.Policy{{
			Name: "pod-security", Kind: "PodSecurity", State: finding.Evaluated, Matched: 9, Failed: len(findings),
			Rules: []finding.Rule{{Name: "privileged", Severity: finding.High, State: finding.Evaluated, Judged: 9}},
		}},
	}
	for _, f := range findings {
		if f.Exception != nil {
			result.Exceptions = append(result.Exceptions, finding.ExceptionUse{Exception: *f.Exception, Matched: 1})
		}
	}
	return result
}

// record commits a result for the cluster whose name and UID are given, at a past time or else now.
func record(t testing.TB, db *store.Store, cluster string, at time.Time, result *finding.Result, options store.CommitOptions) store.Receipt {
	t.Helper()
	lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: at, Wait: true})
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Release()
	receipt, err := lease.Commit(t.Context(), result, options)
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

// recordNow commits a pruning scan of these findings.
func recordNow(t testing.TB, db *store.Store, cluster string, findings ...*finding.Finding) store.Receipt {
	t.Helper()
	return record(t, db, cluster, time.Time{}, resultOf(findings...), store.CommitOptions{Prune: true})
}

func allFindings(t testing.TB, r store.Reader, f store.Filter) []*store.Record {
	t.Helper()
	var records []*store.Record
	for record, err := range r.AllFindings(t.Context(), f, store.Worst) {
		if err != nil {
			t.Fatal(err)
		}
		records = append(records, record)
	}
	return records
}

func openNames(t testing.TB, db *store.Store) []string {
	t.Helper()
	names := []string{}
	for _, record := range allFindings(t, db.Everything(), store.Filter{}) {
		names = append(names, record.Resource.Name)
	}
	return names
}
