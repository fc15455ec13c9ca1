package store_test

import (
	"slices"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func largerSample() seed.Options {
	options := seed.Sample()
	options.Spans = 12_000
	options.Open = 10_000
	return options
}

// A page of a search goes by a sample of the findings, and a stream does not.
func TestPagesOfASearchHoldEveryMatchInOrder(t *testing.T) {
	t.Parallel()
	url := testdb.Seeded(t, largerSample())
	testdb.IndexSearch(t, url)
	db := testdb.Open(t, testdb.Reader(t, url))
	for _, test := range []struct {
		reader store.Reader
		filter store.Filter
		sort   store.Sort
		limit  int
	}{
		{db.Everything(), store.Filter{Search: "container"}, store.Worst, 400},
		{db.Everything(), store.Filter{Search: "missing"}, store.Worst, 63},
		{db.Everything(), store.Filter{Search: "gateway latest"}, store.SortObject, 7},
		{db.Everything(), store.Filter{Search: "app", Severities: []finding.Severity{finding.Low}}, store.Newest, 127},
		{db.ForTeams("checkout"), store.Filter{Search: "deployment"}, "-" + store.SortRule, 50},
	} {
		var want []string
		for r, err := range test.reader.AllFindings(t.Context(), test.filter, test.sort) {
			want = append(want, must(r, err).Fingerprint)
		}
		turn := func(cursor string) (paging store.Paging, fingerprints []string) {
			page := must(test.reader.Findings(t.Context(), test.filter, test.sort, store.Page{Limit: test.limit, Cursor: cursor}))
			for _, r := range page.Findings {
				fingerprints = append(fingerprints, r.Fingerprint)
			}
			return page.Paging, fingerprints
		}
		paging, got := turn("")
		for paging.Next != "" {
			var more []string
			paging, more = turn(paging.Next)
			got = append(got, more...)
		}
		if len(want) <= test.limit || !slices.Equal(got, want) {
			t.Fatalf("the pages for %q have %d findings, and differ from the %d that match", test.filter.Search, len(got), len(want))
		}
		for paging.Previous != "" {
			paging, got = turn(paging.Previous)
			if !slices.Equal(got, want[paging.First-1:paging.Last]) {
				t.Fatalf("going back through %q, the page from %d differs", test.filter.Search, paging.First)
			}
		}
	}
}

func TestACappedTotalIsExactOrSaysThatThereAreMore(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	r := db.Everything()
	search := store.Filter{Search: "sidecar"}
	recordNow(t, db, "c", manyFindings("c", 0, 1000)...)
	if got := must(r.CappedTotal(t.Context(), search)); got.More || got.Open != 1000 || got.BySeverity[finding.Critical] != 200 {
		t.Errorf("at the cap it is %+v", got)
	}
	recordNow(t, db, "c", manyFindings("c", 0, 1001)...)
	if got := must(r.CappedTotal(t.Context(), search)); !got.More || got.Open != 1000 || len(got.BySeverity) > 0 {
		t.Errorf("beyond the cap it is %+v", got)
	}
	for name, got := range map[string]store.Total{
		"without a cap":    must(r.Total(t.Context(), search)),
		"without a search": must(r.CappedTotal(t.Context(), store.Filter{Excepted: new(false)})),
	} {
		if got.More || got.Open != 1001 {
			t.Errorf("%s it is %+v", name, got)
		}
	}
}
