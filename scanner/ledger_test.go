package scanner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

// anyWorkloads draws a few workloads whose owners are true, false, missing or made afresh.
func anyWorkloads(t *rapid.T) []string {
	containers := rapid.SampledFrom([]string{"", Privileged, Privileged + "}, {name: two, image: two, " + Privileged})
	owners := rapid.SampledFrom([]string{
		"", ", generateName: p-", ofReplicaSet, ofReplicaSet + terminating, OwnedBy("example.com/v1", "Mesh", "main"),
		OwnedBy("example.com/v1", "Mesh", "run-bcdfg"), OwnedBy("example.com/v1", "Ghost", "main"),
	})
	objects := cart(containers.Draw(t, "template"), "")[:rapid.IntRange(0, 2).Draw(t, "templates")]
	objects = append(objects, Namespace("shop", "team: retail"))
	if rapid.Bool().Draw(t, "mesh") {
		objects = append(objects, Object("example.com/v1", "Mesh", "main, uid: main", ""))
	}
	for _, second := range rapid.SliceOfNDistinct(rapid.IntRange(4, 7), 0, 3, rapid.ID).Draw(t, "pods") {
		pod := Pod(fmt.Sprintf("shop/p-bcdf%d, uid: p%[1]d", second)+madeAt(second)+owners.Draw(t, "owner"), containers.Draw(t, "pod"))
		objects = append(objects, strings.Replace(pod, "spec: {", "spec: {restartPolicy: Never, ", 1))
	}
	return objects
}

func TestAServerAndOneOffScansRecordTheSameAndOnlyWhatChanges(t *testing.T) {
	url, file := testdb.URL(t), File(t, "")
	server, conn := testdb.Open(t, url), testdb.Connect(t, url)
	exceptions := rapid.SampledFrom([]string{"rules: [none]", "match: {name: {value: cart}}", "match: {includedNamespaces: {values: [shop]}}", "items: [app]"})
	runs := 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		ctx, source := context.Background(), newMemoryWith(mesh)
		record := func(db *store.Store, cluster string) []string {
			cluster = fmt.Sprint(cluster, runs)
			policies := Loader(t, loader.Options{PodSecurity: "baseline", Paths: []string{file}})
			r := recorder.Recorder{
				Scanner: scanner.New(source, policies, scanner.Options{TeamLabels: []string{"team"}}), Identity: &recorder.Identity{Name: cluster}, Store: db,
			}
			if _, _, err := r.Record(ctx, time.Time{}); err != nil {
				t.Fatal(err)
			}
			rows, _ := conn.Query(ctx, `
				SELECT concat_ws(' ', kind, namespace, name, team, message, items, exception_name, close_reason, first_opened_at < opened_at)
				FROM assay_v1.finding_states WHERE cluster = $1 ORDER BY since, 1`, cluster)
			states, err := pgx.CollectRows(rows, pgx.RowTo[string])
			if err != nil {
				t.Fatal(err)
			}
			return states
		}
		for range 3 {
			Write(t, file, Native("AuditException", "e", "policies: [pod-security], reason: r, permanent: true, "+exceptions.Draw(t, "exception")))
			source.excluded = rapid.SampledFrom([]string{"", "meshes", "replicasets"}).Draw(t, "unread")
			clear(source.objects)
			source.put(anyWorkloads(t)...)
			process, err := store.Open(ctx, url)
			if err != nil {
				t.Fatal(err)
			}
			cold := record(process, "cold")
			process.Close()
			if warm := record(server, "warm"); !slices.Equal(warm, cold) {
				t.Fatalf("a server recorded\n%q\nand one-off scans\n%q", warm, cold)
			}
			if again := record(server, "warm"); !slices.Equal(again, cold) {
				t.Fatalf("a scan in which nothing changed turned\n%q\ninto\n%q", cold, again)
			}
		}
	})
}
