//go:build linux

package server

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/server/schedule"
)

type footprint struct{ heapKiB, goroutines, series, descriptors int }

func measure(m *metrics.Metrics) footprint {
	scrape := httptest.NewRecorder()
	m.Handler().ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	descriptors, _ := os.ReadDir("/proc/self/fd")
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only moves what pools hold aside.
	runtime.ReadMemStats(&memory)
	return footprint{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), strings.Count(scrape.Body.String(), "\nassay_"), len(descriptors)}
}

func TestThousandsOfScansLeaveNothingBehind(t *testing.T) {
	plane := controlplane.New(t)
	source, err := cluster.New(plane.Config, cluster.Options{Watch: true})
	every, scheduleErr := schedule.Parse("@every 1s")
	if err != nil || scheduleErr != nil {
		t.Fatal(err, scheduleErr)
	}
	defer source.Close()
	policies := Loader(t, loader.Options{PodSecurity: "restricted", Builtin: []string{"network"}, Paths: []string{File(t, Validating("any", Rules("soak.example.com", "'*'"), "false"))}})
	loop := &Loop{
		Recorder: &recorder.Recorder{
			Scanner: scanner.New(source, policies, scanner.Options{}), Identity: &recorder.Identity{ReadUID: source.UID},
			Store: testdb.Open(t, testdb.URL(t)), Retention: 24 * time.Hour,
		},
		Schedule: every, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler),
	}
	loop.Metrics.Scanning()
	pod := func(i int) string { return Pod(fmt.Sprint("p", i), Privileged) }
	crd := func(i int) string {
		return CRD("soak.example.com", "v1", fmt.Sprint("K", i), fmt.Sprint("k", i, "s"), "Namespaced")
	}
	const scans, podEvery, crdEvery = 2000, 4, 100
	var warm footprint
	for i := range scans + 1 {
		if i%podEvery == 0 {
			if plane.MustApply(t, pod(i)); i >= 10*podEvery {
				plane.MustDelete(t, pod(i-10*podEvery))
			}
		}
		if i%crdEvery == crdEvery/2 {
			if plane.MustApply(t, Join(crd(i), Object("soak.example.com/v1", fmt.Sprint("K", i), "one", ""))); i > crdEvery {
				plane.MustDelete(t, crd(i-crdEvery))
			}
		}
		if err := loop.scan(t.Context(), time.Time{}); err != nil {
			t.Fatal(err)
		}
		if i == 3*crdEvery {
			warm = measure(loop.Metrics)
		}
	}
	end := measure(loop.Metrics)
	if t.Logf("warm %+v, at the end %+v", warm, end); end.heapKiB > warm.heapKiB+2048 || end.goroutines > warm.goroutines+8 || end.series > warm.series || end.descriptors > warm.descriptors+4 {
		t.Fail()
	}
}
