//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/reports"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
)

const advisoriesInReport = 300

func reportCount() int {
	n, _ := strconv.Atoi(os.Getenv("BENCH_REPORTS"))
	return cmp.Or(n, 5000)
}

// BenchmarkReports records a workload for each report, each with an image of its own. The workloads
// are in a real API server. The reports, which would take it several GB, come from a proxy before it.
func BenchmarkReports(b *testing.B) {
	plane := controlplane.New(b)
	plane.MustApply(b, reports.CRDs())
	createReportedWorkloads(b, plane)
	for _, serious := range []int{30, 60} {
		b.Run(fmt.Sprint(serious, "-critical-or-high"), func(b *testing.B) {
			host := serveReports(b, plane, serious)
			kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
			text := "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: '" + host + "'}}]}"
			must(0, os.WriteFile(kubeconfig, []byte(text), 0o600))(b)
			address, _ := testdb.Dedicated(b)
			args := []string{"scan", "--kubeconfig", kubeconfig, "--reports", "trivy", "--database-url", address}
			measure(b, assay, args...).report(b, "scan")
			measure(b, assay, args...).report(b, "second-scan")
			rescanReports(b, host, reportCount()*serious)
		})
	}
}

// rescanReports does what serve does at each tick, commit included.
func rescanReports(b *testing.B, host string, findings int) {
	address, _ := testdb.Dedicated(b)
	source := must(cluster.New(&rest.Config{Host: host}, cluster.Options{Watch: true}))(b)
	defer source.Close()
	policies := must(loader.New(loader.Options{Intake: intake.Options{Reports: []string{intake.Trivy}}}))(b)
	audit := recorder.Recorder{Scanner: scanner.New(source, policies, scanner.Options{}), Identity: &recorder.Identity{ReadUID: source.UID}, Store: testdb.Open(b, address)}
	record := func() measured {
		return timed(func() {
			if _, receipt, err := audit.Record(b.Context(), time.Time{}); err != nil || receipt.Open != findings {
				b.Fatalf("%d findings are open, want %d: %v", receipt.Open, findings, err)
			}
		})
	}
	cold, unchanged := record(), median(record)
	cold.report(b, "cold")
	unchanged.report(b, "unchanged")
	b.ReportMetric(100*unchanged.seconds/cold.seconds, "unchanged-%")
	b.ReportMetric(float64(findings), "findings")
}

func reportedName(i int) string { return fmt.Sprintf("app-%04d", i) }

func createReportedWorkloads(b *testing.B, plane *controlplane.ControlPlane) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range reportCount() {
		group.Go(func() error {
			labels := map[string]string{"app": reportedName(i)}
			containers := []corev1.Container{{Name: "app", Image: "registry.example.com/" + reportedName(i) + ":1"}}
			_, err := plane.Client.AppsV1().StatefulSets("default").Create(b.Context(), &appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Name: reportedName(i)},
				Spec: appsv1.StatefulSetSpec{
					Selector: &metav1.LabelSelector{MatchLabels: labels},
					Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: containers}},
				},
			}, metav1.CreateOptions{})
			return err
		})
	}
	must(0, group.Wait())(b)
}

// generateReports draws each report's advisories from 20,000, so that few images have the same.
func generateReports(serious int) []string {
	random := rand.New(rand.NewPCG(19, 0))
	const known = 20_000
	var all []string
	for i := range reportCount() {
		report := reports.Trivy{
			Namespace: "default", Owner: metav1.OwnerReference{Kind: "StatefulSet", Name: reportedName(i)}, Container: "app",
			Registry: "registry.example.com", Repository: reportedName(i), Tag: "1", ScannedAt: time.Now(),
		}
		for place := range advisoriesInReport {
			severity := []string{"MEDIUM", "LOW"}[place%2]
			if place < serious {
				severity = "HIGH"
			}
			if place < serious/10 {
				severity = "CRITICAL"
			}
			n := place + advisoriesInReport*random.IntN(known/advisoriesInReport)
			id, name := fmt.Sprintf("CVE-2026-%05d", n), fmt.Sprint("libpackage", n%400)
			report.Vulnerabilities = append(report.Vulnerabilities, reports.Vulnerability{
				ID: id, Package: name, Installed: "1.2.3-4+deb12u1", Fixed: "1.2.3-4+deb12u2", Severity: severity, Score: 7.5,
				Title: name + ": a heap overflow in the parser of " + id, Link: "https://avd.aquasec.com/nvd/" + strings.ToLower(id),
				Published: "2026-01-02T03:04:05Z", Modified: "2026-02-03T04:05:06Z", PURL: "pkg:deb/debian/" + name + "@1.2.3-4%2Bdeb12u1?arch=amd64",
			})
		}
		all = append(all, report.String())
	}
	return all
}

// serveReports lists the reports in pages, holds watches of them open, and passes on every other request.
func serveReports(b *testing.B, plane *controlplane.ControlPlane, serious int) string {
	config := plane.Config
	version := must(plane.Client.CoreV1().Namespaces().List(b.Context(), metav1.ListOptions{}))(b).ResourceVersion
	all := generateReports(serious)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(config.Host))(b))
	proxy.Transport = must(rest.TransportFor(config))(b)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/vulnerabilityreports") || r.URL.Query().Get("watch") != "" {
			proxy.ServeHTTP(w, r)
			return
		}
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		to, next := min(from+limit, len(all)), ""
		if to < len(all) {
			next = strconv.Itoa(to)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"metadata": {"resourceVersion": %q, "continue": %q}, "items": [%s`, version, next, all[from])
		for _, report := range all[from+1 : to] {
			fmt.Fprint(w, ",", report)
		}
		fmt.Fprint(w, "]}")
	}))
	b.Cleanup(server.Close)
	return server.URL
}
