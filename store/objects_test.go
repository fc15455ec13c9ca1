//go:build unix

package store_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store"
)

// storing stores a pod that never changes, and one that runs an image.
func storing(t *testing.T, image string) store.CommitOptions {
	options := busyOptions()
	options.Contents = scantest.Ready(scantest.Stored(t, scantest.Pod("shop/steady", ""), strings.Replace(scantest.Pod("shop/cart", ""), "app:1", image, 1)))
	return options
}

func TestOnlyChangedObjectsAreWrittenAndOldOnesAreRemoved(t *testing.T) {
	t.Parallel()
	db, url := openStore(t)
	conn := testdb.Connect(t, url)
	versions := func() (count int) {
		must(0, conn.QueryRow(t.Context(), `SELECT count(*) FROM assay.object WHERE kind = 'Pod' AND cluster_id = 1`).Scan(&count))
		return count
	}
	for i, image := range []string{"cart:1", "cart:1", "cart:2", "cart:3"} {
		// Another process has no memory of the last commit.
		record(t, testdb.Open(t, url), "c", time.Now().Add(time.Duration(i*15-65)*day), resultOf(), storing(t, image))
	}
	// One process writes only the difference from its last commit.
	for _, image := range []string{"cart:1", "cart:2", "cart:2", "cart:3"} {
		record(t, db, "warm", time.Time{}, resultOf(), storing(t, image))
	}
	record(t, db, "warm", time.Time{}, resultOf(), store.CommitOptions{Contents: scantest.Ready(scantest.Stored(t, scantest.Pod("shop/steady", "")))})
	var warm string
	must(0, conn.QueryRow(t.Context(), `
		SELECT string_agg(image || ' ' || in_use, ', ' ORDER BY image) || (SELECT ', ' || count(*) FROM assay.object WHERE cluster_id = 2 AND until = 'infinity')
		FROM assay_v1.images WHERE cluster = 'warm'`).Scan(&warm))
	if warm != "app:1 true, cart:1 false, cart:2 false, cart:3 false, 1" {
		t.Errorf("one process left %s", warm)
	}
	if got := versions(); got != 4 {
		t.Errorf("%d versions are stored, want one of one pod and three of the other", got)
	}
	must(db.Retain(t.Context(), "c", 30*day))
	var images []string
	for _, image := range must(db.Everything().Images(t.Context(), store.Filter{Clusters: []string{"c"}}, store.ImagePage{})).Images {
		images = append(images, image.Image.Image)
	}
	if slices.Sort(images); versions() != 3 || !slices.Equal(images, []string{"app:1", "cart:2", "cart:3"}) {
		t.Errorf("retention left %d versions and the images %q", versions(), images)
	}
	firstDay := must(db.Everything().Snapshots(t.Context(), store.Filter{At: time.Now().Add(-30 * day)}))[0]
	if pods := must(db.Everything().Objects(t.Context(), firstDay, []string{"Pod"}, firstDay.ScannedAt)); len(pods) != 2 {
		t.Errorf("the first day kept has %d pods", len(pods))
	}
}
