//go:build linux

package bench

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner/finding"
)

// assay is the binary that `make bench` builds.
const assay = "../../../bin/assay"

func policyFile(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("BENCH_POLICIES"), "../../../examples/policies"), name+".yaml")
}

func pods() int {
	n, _ := strconv.Atoi(os.Getenv("BENCH_PODS"))
	return cmp.Or(n, 10_000)
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func writeObjects(b *testing.B, options workloads.Options) string {
	path := filepath.Join(b.TempDir(), "objects.yaml")
	if err := workloads.WriteFile(path, workloads.Generate(options)); err != nil {
		b.Fatal(err)
	}
	return path
}

// measured is one run of a program.
type measured struct {
	seconds, megabytes float64
	cpu                float64 // in seconds
	stdout             string  // a file
}

// measure runs a program to its end. Exit code 1 is findings, for assay and its peers alike.
func measure(b *testing.B, program string, args ...string) measured {
	b.Helper()
	mayHaveGaps := program == assay && args[0] == "preview" // Some public policies read what is withheld.
	out := must(os.Create(filepath.Join(b.TempDir(), "stdout")))(b)
	defer out.Close()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = out, &stderr
	started := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	done, peak := make(chan struct{}), make(chan float64)
	go func() { peak <- watchMemory(cmd.Process.Pid, done) }()
	_ = cmd.Wait()
	seconds := time.Since(started).Seconds()
	close(done)
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 && (code != 3 || !mayHaveGaps) {
		b.Fatalf("%s exits with %d: %s", program, code, stderr.String())
	}
	return measured{seconds, <-peak, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), out.Name()}
}

// watchMemory follows a process's own high-water mark. Its rusage would start from ours.
func watchMemory(pid int, done <-chan struct{}) (megabytes float64) {
	for {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
			kilobytes, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			megabytes = kilobytes * 1024 / 1e6
		}
		select {
		case <-done:
			return megabytes
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// runs is how often a figure is measured.
const runs = 5

func median(once func() measured) measured {
	var all []measured
	for range runs {
		all = append(all, once())
	}
	return middle(all)
}

// middle gives the middle time with the largest memory.
func middle(all []measured) measured {
	slices.SortFunc(all, func(a, b measured) int { return cmp.Compare(a.seconds, b.seconds) })
	m := all[len(all)/2]
	m.megabytes = slices.MaxFunc(all, func(a, b measured) int { return cmp.Compare(a.megabytes, b.megabytes) }).megabytes
	return m
}

func scan(b *testing.B, args ...string) measured {
	return median(func() measured { return scanOnce(b, args...) })
}

func scanOnce(b *testing.B, args ...string) measured {
	return measure(b, assay, append([]string{"scan", "-o", "json"}, args...)...)
}

func timed(work func()) measured {
	started := time.Now()
	work()
	return measured{seconds: time.Since(started).Seconds()}
}

func (m measured) report(b *testing.B, name string) {
	b.ReportMetric(0, "ns/op")
	if b.ReportMetric(m.seconds, name+"-s"); m.megabytes > 0 {
		b.ReportMetric(m.megabytes, name+"-MB")
		b.ReportMetric(m.cpu, name+"-cpu-s")
	}
}

func (m measured) decode(b *testing.B, into any) {
	if err := json.Unmarshal(must(os.ReadFile(m.stdout))(b), into); err != nil {
		b.Fatal(err)
	}
}

func (m measured) result(b *testing.B) (result finding.Result) {
	m.decode(b, &result)
	return result
}

func hasPeer(b *testing.B, program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		b.Logf("%s is not on PATH, so there is no ratio", program)
	}
	return err == nil
}
