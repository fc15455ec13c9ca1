package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func TestReplicasRecordEachTickOnce(t *testing.T) {
	t.Parallel()
	replicasRecordEachTickOnce(t, testdb.URL(t))
}

func replicasRecordEachTickOnce(t *testing.T, url string) {
	t.Helper()
	const ticks = 8
	replicas := []*store.Store{testdb.Open(t, url), testdb.Open(t, url), testdb.Open(t, url)}
	for tick := range ticks {
		var all sync.WaitGroup
		for _, db := range replicas {
			all.Go(func() {
				lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "c", Name: "c", Tick: time.Unix(1e9+int64(tick), 0), Wait: true})
				if err == nil {
					_, err = lease.Commit(t.Context(), resultOf(found("c", fmt.Sprint("app-", tick))), busyOptions())
				}
				if err != nil && !errors.Is(err, store.ErrTickRecorded) {
					t.Error(err)
				}
			})
		}
		all.Wait()
	}
	reader := replicas[0].Everything()
	scans := must(reader.Scans(t.Context(), store.Filter{}, store.Page{})).Scans
	total := must(reader.Trend(t.Context(), store.Filter{}, store.TrendOptions{})).Total()
	if len(scans) != ticks || total[len(total)-1].Open != 1 {
		t.Fatalf("%d scans and %+v at the end, want %d and one open", len(scans), total[len(total)-1], ticks)
	}
}

func TestLeaseIsRenewedUntilItsHolderDies(t *testing.T) {
	t.Parallel()
	other, url := openStore(t)
	p := newProxy(t, url)
	holder := testdb.Open(t, p.url)
	holder.SetLeaseDuration(1500 * time.Millisecond)
	request := store.LeaseRequest{ClusterUID: "c", Name: "c"}
	lease := must(holder.Acquire(t.Context(), request))
	defer lease.Release()
	time.Sleep(2 * time.Second)
	if _, err := other.Acquire(t.Context(), request); !errors.Is(err, store.ErrHeld) {
		t.Fatalf("acquiring a renewed lease: %v, want ErrHeld", err)
	}
	p.strikeAt(1, kill)
	if receipt := recordNow(t, other, "c", found("c", "cart")); receipt.Open != 1 {
		t.Fatalf("open = %d after the takeover", receipt.Open)
	}
}

func TestFailedScanChangesNothingAndLeavesItsTickOpen(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	recordNow(t, db, "c", found("c", "cart"))
	must(0, must(db.Acquire(t.Context(), tickRequest("c"))).Fail(t.Context(), "the API server is down\x00"))
	c := must(db.Everything().Clusters(t.Context(), store.Filter{}))[0]
	if c.FailedAt.IsZero() || !strings.HasPrefix(c.Error, "the API server is down") || c.Status != finding.Complete || len(openNames(t, db)) != 1 {
		t.Fatalf("after a failed scan: %+v, open %v", c, openNames(t, db))
	}
	must(must(db.Acquire(t.Context(), tickRequest("c"))).Commit(t.Context(), resultOf(), store.CommitOptions{}))
	if c := must(db.Everything().Clusters(t.Context(), store.Filter{}))[0]; !c.FailedAt.IsZero() {
		t.Fatalf("the failure outlived the next scan: %+v", c)
	}
}

func TestClockThatStepsBackStopsNoScan(t *testing.T) {
	t.Parallel()
	db, url := openStore(t)
	ahead := time.Now().Add(time.Hour)
	first := must(db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "c", Name: "c", Tick: ahead, Backdate: ahead}))
	must(first.Commit(t.Context(), resultOf(found("c", "cart")), store.CommitOptions{}))
	testdb.Exec(t, url, `UPDATE assay.lease SET holder = gen_random_uuid(), until = $1`, ahead)
	second := must(db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "c", Name: "c", Tick: time.Now()}))
	if receipt := must(second.Commit(t.Context(), resultOf(), store.CommitOptions{})); receipt.Closed != 1 || !second.At.After(first.At) {
		t.Fatalf("closed %d at %s, after a scan at %s", receipt.Closed, second.At, first.At)
	}
}

func TestClusterNamesAreUniqueAndSteady(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	for _, step := range []struct {
		uid, wanted string
		rename      bool
		want        string
	}{
		{"11111111-a", "prod", false, "prod"},
		{"22222222-b", "prod", true, "prod-22222222"},
		{"22222222-b", "prod", true, "prod-22222222"},
		{"11111111-a", "admin@prod", false, "prod"},
		{"11111111-a", "prod-eu", true, "prod-eu"},
	} {
		lease := must(db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: step.uid, Name: step.wanted, Named: step.rename}))
		if got := must(lease.Commit(t.Context(), resultOf(), store.CommitOptions{})).Cluster; got != step.want {
			t.Errorf("%+v gave the name %s", step, got)
		}
	}
}
