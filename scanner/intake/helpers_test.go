//go:build unix

package intake_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/reports"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

var (
	shared  controlplane.Shared
	defined sync.Once
)

var (
	log4shell = reports.Vulnerability{
		ID: "CVE-2021-44228", Package: "log4j-core", Installed: "2.14.1", Fixed: "2.15.0", Severity: "CRITICAL",
		Title: "Remote code execution", Link: "https://avd.aquasec.com/nvd/cve-2021-44228",
	}
	unfixed = reports.Vulnerability{ID: "CVE-2023-0001", Package: "libssl3", Installed: "3.0.1", Severity: "HIGH", Title: "An overflow", Link: "javascript:alert(1)"}
	lesser  = reports.Vulnerability{ID: "CVE-2023-0002", Package: "zlib", Installed: "1.2", Fixed: "1.3", Severity: "MEDIUM"}
)

func allReports() loader.Options {
	return loader.Options{Intake: intake.Options{Reports: intake.Names()}}
}

// site is one namespace of a real API server, and its history.
type site struct {
	t         *testing.T
	plane     *controlplane.ControlPlane
	namespace string
	url       string
	db        *store.Store
	policies  loader.Options
	options   scanner.Options
	sinks     []store.Sink
	// later is how far the scanner's clock is ahead.
	later time.Duration
}

func newSite(t *testing.T, namespace string) *site {
	s := &site{t: t, plane: shared.Get(t), namespace: namespace, url: testdb.URL(t), policies: allReports()}
	s.db = testdb.Open(t, s.url)
	s.options = scanner.Options{Namespaces: []string{namespace}, TeamLabels: []string{"team"}, Now: func() time.Time { return time.Now().Add(s.later) }}
	defined.Do(func() { s.apply(reports.CRDs()) })
	s.apply(Namespace(namespace, "team: payments"), Object("v1", "ServiceAccount", namespace+"/default", ""))
	return s
}

func (s *site) apply(documents ...string)  { s.plane.MustApply(s.t, "---\n"+Join(documents...)) }
func (s *site) delete(documents ...string) { s.plane.MustDelete(s.t, "---\n"+Join(documents...)) }

func (s *site) newScanner() *scanner.Scanner {
	source, err := cluster.New(s.plane.Config, cluster.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(source.Close)
	return scanner.New(source, Loader(s.t, s.policies), s.options)
}

// record scans as a new process does, so all that it knows of earlier scans comes from the database.
func (s *site) record(prune bool) (*finding.Result, error) {
	r := recorder.Recorder{Scanner: s.newScanner(), Identity: &recorder.Identity{UID: "uid", Name: "prod"}, Store: testdb.Open(s.t, s.url), Prune: prune, Sinks: s.sinks}
	result, _, err := r.Record(s.t.Context(), time.Time{})
	return result, err
}

// scan fails unless the scan has the status, and the history is then these spans, each as "rule name reason".
func (s *site) scan(status finding.Status, spans ...string) *finding.Result {
	s.t.Helper()
	result, err := s.record(len(s.options.SkipPolicies) > 0)
	if err != nil {
		s.t.Fatal(err)
	}
	if result.Status != status {
		s.t.Fatalf("the scan is %s, want %s: %v", result.Status, status, result.Gaps)
	}
	s.want(`SELECT concat_ws(' ', rule, name, coalesce(close_reason, 'open')) FROM assay_v1.findings ORDER BY rule, name, opened_at`, spans...)
	return result
}

func (s *site) want(sql string, want ...string) {
	s.t.Helper()
	rows, _ := testdb.Connect(s.t, s.url).Query(s.t.Context(), sql)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || !slices.Equal(got, want) {
		s.t.Fatalf("%s\ngives %q, %v\nwant  %q", sql, got, err, want)
	}
}

func podSpec(images []string) string {
	var containers []string
	for i, image := range images {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: '%s'}", i, image))
	}
	return "spec: {containers: [" + strings.Join(containers, ", ") + "]}"
}

func (s *site) workload(kind, metadata string, replicas int, images ...string) string {
	return Object("apps/v1", kind, s.namespace+"/"+metadata,
		fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, %s}}", replicas, podSpec(images)))
}

func (s *site) reference(kind, name string) metav1.OwnerReference {
	object, err := s.plane.Client.AppsV1().RESTClient().Get().Namespace(s.namespace).Resource(strings.ToLower(kind) + "s").Name(name).Do(s.t.Context()).Get()
	if err != nil {
		s.t.Fatal(err)
	}
	return metav1.OwnerReference{APIVersion: "apps/v1", Kind: kind, Name: name, UID: object.(metav1.Object).GetUID()}
}

func (s *site) ownedBy(kind, name string) string {
	return fmt.Sprintf(", ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %s, controller: true}]", kind, name, s.reference(kind, name).UID)
}

// rollOut gives a Deployment a new revision, and leaves the older ones as they are.
func (s *site) rollOut(name, revision string, images ...string) {
	s.apply(s.workload("Deployment", name, 1, images...))
	s.scale(name, revision, 1, images...)
}

func (s *site) scale(name, revision string, replicas int, images ...string) {
	s.apply(s.workload("ReplicaSet", name+"-"+revision+s.ownedBy("Deployment", name), replicas, images...))
}

// trivy is a fresh report on a ReplicaSet's container, whose image is on Docker Hub.
func (s *site) trivy(replicaSet, container, image string, found ...reports.Vulnerability) reports.Trivy {
	repository, tag, _ := strings.Cut(image, ":")
	return reports.Trivy{
		Namespace: s.namespace, Owner: s.reference("ReplicaSet", replicaSet), Container: container,
		Registry: "index.docker.io", Repository: "library/" + repository, Tag: tag, ScannedAt: time.Now(), Vulnerabilities: found,
	}
}

func wantText(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%v lacks %q", got, part)
		}
	}
}
