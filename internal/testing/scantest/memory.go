package scantest

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

// CapMemory makes the kernel refuse the test more than memoryCap, so that a missing bound ends the test
// and not the machine. It also gives the test more cores than the machine may have. The test cannot
// be parallel.
func CapMemory(t *testing.T) {
	t.Helper()
	var before syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &before); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: min(memoryCap, before.Max), Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	cores := runtime.GOMAXPROCS(16)
	percent := debug.SetGCPercent(80) // As in the program.
	t.Cleanup(func() {
		debug.SetGCPercent(percent)
		runtime.GOMAXPROCS(cores)
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &before) // It was the limit a moment ago.
	})
}

// ScanWithinMemory loads policies and scans ConfigMaps, and fails if the process grows by more than
// maxGrowth or if a policy beside them is not judged. It returns the other findings' results and
// messages, or the error that refused the policies.
func ScanWithinMemory(t *testing.T, policies string, objects ...string) string {
	t.Helper()
	file := File(t, policies, Validating("bystander", Rules("", "configmaps"), "false"))
	source := Source(objects...)
	debug.FreeOSMemory()
	before := resident()
	var result *finding.Result
	done := make(chan error)
	go func() {
		loaded, err := loader.New(loader.Options{Paths: []string{file}})
		if err == nil {
			result, err = scanner.New(source, loaded, scanner.Options{}).Scan(t.Context(), scanner.Cluster{})
		}
		done <- err
	}()
	var err error
	peak := before
	for finished := false; !finished; peak = max(peak, resident()) {
		select {
		case err = <-done:
			finished = true
		case <-time.After(2 * time.Millisecond):
		}
	}
	t.Logf("the process grew by %d MiB", (peak-before)>>20)
	if peak-before > maxGrowth {
		t.Errorf("that is more than %d MiB", maxGrowth>>20)
	}
	if err != nil {
		return "refused: " + err.Error()
	}
	var outcomes []string
	for _, f := range result.Findings {
		if f.Policy != "bystander" {
			outcomes = append(outcomes, fmt.Sprint(f.Result, ": ", f.Message))
		}
	}
	if judged := len(result.Findings) - len(outcomes); judged != len(objects) {
		t.Errorf("the other policy was judged on %d of %d objects", judged, len(objects))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(outcomes))), "\n")
}

// resident is what the runtime has taken from the system and not given back.
func resident() int {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// LargeConfigMaps writes ConfigMaps that all differ, and whose entry s is so many times "a".
func LargeConfigMaps(count, length int) []string {
	objects := make([]string, count)
	for i := range objects {
		objects[i] = ConfigMap(fmt.Sprint("tenant/m", i), fmt.Sprintf("s: %s, i: '%d'", strings.Repeat("a", length), i))
	}
	return objects
}

// WantOutcome fails unless what ScanWithinMemory returned holds a text.
func WantOutcome(t *testing.T, outcome, want string) {
	t.Helper()
	if !strings.Contains(outcome, want) {
		t.Errorf("the outcome lacks %q: %.600s", want, outcome)
	}
}
