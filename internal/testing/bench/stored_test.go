//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/store"
)

// storeObjects measures what storing a cluster's objects costs, and questions about twenty such clusters.
func storeObjects(b *testing.B, plane *controlplane.ControlPlane, objects []workloads.Object) {
	const clusters = 20
	url, _ := testdb.Dedicated(b)
	conn := testdb.Connect(b, url)
	record := func(cluster string, args ...string) measured {
		return scanOnce(b, append(args, "--database-url", url, "--cluster-uid", cluster, "--cluster-name", cluster)...)
	}
	var with, without []measured
	for i := range clusters {
		with = append(with, record(fmt.Sprint("stored-", i)))
		if i < runs {
			without = append(without, record(fmt.Sprint("bare-", i), "--no-store-objects"))
			measure(b, assay, "cluster", "retire", fmt.Sprint("bare-", i), "--force", "--database-url", url)
		}
	}
	b.ReportMetric(middle(with[:runs]).seconds/middle(without).seconds, "times-first-scan")
	size := number(b, conn, `SELECT sum(pg_total_relation_size(t)) FROM unnest('{assay.object,assay.image,assay.catalog}'::regclass[]) t`)
	b.ReportMetric(size/clusters/1e6, "stored-MB")

	testdb.Exec(b, url, `VACUUM ANALYZE`)
	measure(b, assay, "preview", "-p", policyFile("vap"), "-o", "json", "--database-url", url).report(b, "preview")
	reader := testdb.Open(b, url).Everything()
	median(func() measured {
		return timed(func() {
			must(reader.Images(b.Context(), store.Filter{Search: "envoy"}, store.ImagePage{Limit: 200}))(b)
		})
	}).report(b, "image-search")
	median(func() measured {
		return measure(b, assay, "images", "--search", "no-such-image", "--database-url", url)
	}).report(b, "images")
	measure(b, assay, "access", "--database-url", url).report(b, "access")

	for i, o := range objects {
		if o.GetObjectKind().GroupVersionKind().Kind == "Pod" && i%10 == 0 {
			patch := fmt.Appendf(nil, `{"status":{"message":"probed at %s"}}`, time.Now())
			must(plane.Client.CoreV1().Pods(o.GetNamespace()).Patch(b.Context(), o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status"))(b)
		}
	}
	const written = `SELECT pg_current_wal_insert_lsn() - '0/0'`
	before := number(b, conn, written)
	record("stored-0")
	b.ReportMetric((number(b, conn, written)-before)/1024, "status-only-KiB")
}

func number(b *testing.B, conn *pgx.Conn, sql string) (n float64) {
	if err := conn.QueryRow(b.Context(), sql).Scan(&n); err != nil {
		b.Fatal(err)
	}
	return n
}
