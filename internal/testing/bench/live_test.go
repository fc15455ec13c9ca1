//go:build linux

package bench

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/workloads"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
)

// BenchmarkLive scans a real API server, which shares the cores.
func BenchmarkLive(b *testing.B) {
	plane := controlplane.New(b)
	objects := workloads.Generate(workloads.Options{Seed: 14, Pods: pods(), Network: true, RBAC: true})
	if err := workloads.Load(b.Context(), plane.Config, objects); err != nil {
		b.Fatal(err)
	}
	b.Setenv("KUBECONFIG", plane.Kubeconfig)
	floor := median(func() measured { return timed(func() { download(b, plane.Config) }) })
	var restricted measured
	cold := func(name string, args ...string) (ours measured) {
		b.Run(name, func(b *testing.B) {
			ours = scan(b, args...)
			ours.report(b, "assay")
			floor.report(b, "download")
			b.ReportMetric(ours.seconds/floor.seconds, "downloads")
			if b.ReportMetric(float64(len(ours.result(b).Findings)), "findings"); restricted.seconds > 0 {
				b.ReportMetric(ours.seconds/restricted.seconds, "times-restricted")
			}
		})
		return ours
	}
	restricted = cold("restricted", "--pod-security", "restricted")
	cold("vap", "--pod-security", "restricted", "-p", policyFile("vap"))
	if defaults := cold("default"); defaults.seconds > 0 {
		b.Run("kubescape", func(b *testing.B) { besideKubescape(b, defaults) })
	}
	b.Run("commands", func(b *testing.B) {
		first := objects[slices.IndexFunc(objects, func(o workloads.Object) bool { return o.GetObjectKind().GroupVersionKind().Kind == "Deployment" })]
		for _, args := range [][]string{{"readiness"}, {"fix"}, {"rbac"}, {"policy", "list"}, {"explain", "deployment/" + first.GetName(), "-n", first.GetNamespace()}} {
			measure(b, assay, args...).report(b, args[0])
		}
	})
	b.Run("stored", func(b *testing.B) { storeObjects(b, plane, objects) })
	b.Run("rescan", func(b *testing.B) { rescan(b, plane, objects) })
}

// download fetches the workloads as JSON, one list after another, and decodes nothing.
func download(b *testing.B, config *rest.Config) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	client := must(rest.HTTPClientFor(config))(b)
	for path := range strings.FieldsSeq("api/v1/namespaces api/v1/pods apis/apps/v1/deployments apis/apps/v1/replicasets apis/apps/v1/statefulsets apis/apps/v1/daemonsets apis/batch/v1/jobs apis/batch/v1/cronjobs") {
		response := must(client.Get(config.Host + "/" + path))(b) //nolint:bodyclose // It is closed below.
		must(io.Copy(io.Discard, response.Body))(b)
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s", path, response.Status)
		}
	}
}

// besideKubescape takes the arguments that point the peer at local copies of its rules from
// BENCH_KUBESCAPE_ARGS. It does not run without them, as it would download the rules.
func besideKubescape(b *testing.B, ours measured) {
	local := strings.Fields(os.Getenv("BENCH_KUBESCAPE_ARGS"))
	if ours.report(b, "assay"); !hasPeer(b, "kubescape") || len(local) == 0 {
		return
	}
	output := filepath.Join(b.TempDir(), "results.json")
	theirs := measure(b, "kubescape", append([]string{"scan", "framework", "nsa", "--format", "json", "--output", output}, local...)...)
	if info, err := os.Stat(output); err != nil || info.Size() == 0 {
		b.Fatal("kubescape gave no result")
	}
	theirs.report(b, "kubescape")
	b.ReportMetric(theirs.seconds/ours.seconds, "times-as-fast")
	b.ReportMetric(ours.megabytes/theirs.megabytes, "of-its-memory")
}

// rescan does what serve does at each tick, commit included.
func rescan(b *testing.B, plane *controlplane.ControlPlane, objects []workloads.Object) {
	url, _ := testdb.Dedicated(b)
	db := testdb.Open(b, url)
	source := must(cluster.New(plane.Config, cluster.Options{Watch: true}))(b)
	defer source.Close()
	policies := must(loader.New(loader.Options{PodSecurity: "restricted", Paths: []string{policyFile("vap")}}))(b)
	audit := recorder.Recorder{Scanner: scanner.New(source, policies, scanner.Options{}), Identity: &recorder.Identity{ReadUID: source.UID}, Store: db}
	record := func() measured {
		return timed(func() {
			if _, _, err := audit.Record(b.Context(), time.Time{}); err != nil {
				b.Fatal(err)
			}
		})
	}
	cold, unchanged, round := record(), median(record), 0
	changed := median(func() measured {
		round++
		seen := 0
		for _, o := range objects {
			if o.GetObjectKind().GroupVersionKind().Kind != "Pod" {
				continue
			}
			if seen++; seen%100 == round {
				patch := fmt.Sprintf(`[{"op":"replace","path":"/spec/containers/0/image","value":"registry.example.com/changed-%d:latest"}]`, seen)
				must(plane.Client.CoreV1().Pods(o.GetNamespace()).Patch(b.Context(), o.GetName(), types.JSONPatchType, []byte(patch), metav1.PatchOptions{}))(b)
			}
		}
		time.Sleep(500 * time.Millisecond) // For the watch to deliver them.
		return record()
	})
	cold.report(b, "cold")
	unchanged.report(b, "unchanged")
	changed.report(b, "changed")
	b.ReportMetric(100*unchanged.seconds/cold.seconds, "unchanged-%")
	b.ReportMetric(100*changed.seconds/cold.seconds, "changed-%")
}

// BenchmarkLargePods scans 300 pods of 1 MB each, which is in their variables.
func BenchmarkLargePods(b *testing.B) {
	const variableBytes = 100_000
	source := rand.NewChaCha8([32]byte{})
	b.Run("settings", func(b *testing.B) {
		random := rand.New(source)
		scanLargePods(b, func() string {
			var lines strings.Builder
			for lines.Len() < variableBytes {
				fmt.Fprintf(&lines, "routes.backend-%d.timeout=%ds\n", random.IntN(1000), random.IntN(60))
			}
			return lines.String()
		})
	})
	b.Run("random", func(b *testing.B) {
		scanLargePods(b, func() string {
			value := make([]byte, base64.StdEncoding.DecodedLen(variableBytes))
			must(source.Read(value))(b)
			return base64.StdEncoding.EncodeToString(value)
		})
	})
}

func scanLargePods(b *testing.B, newValue func() string) {
	plane := controlplane.New(b)
	plane.MustApply(b, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}")
	for i := range 300 {
		container := corev1.Container{Name: "app", Image: "app:1"}
		for k := range 10 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("PART_", k), Value: newValue()})
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("large-", i)}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
		must(plane.Client.CoreV1().Pods("default").Create(b.Context(), pod, metav1.CreateOptions{}))(b)
	}
	scanOnce(b, "--kubeconfig", plane.Kubeconfig).report(b, "assay")
}
