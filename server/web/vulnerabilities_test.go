package web

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/reports"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/intake"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/server/recorder"
)

// recordVulnerabilities scans the sample reports, and two workloads with long names, of which one has a report.
func (f *fixture) recordVulnerabilities(t *testing.T, exceptions ...string) {
	t.Helper()
	long := strings.Repeat("reconciler", 6)
	objects := append(reports.Sample(), reports.Trivy{
		Namespace: "shop", Owner: metav1.OwnerReference{Kind: "StatefulSet", Name: long}, Container: "app",
		Registry: "example.com", Repository: long + long, Tag: "1", ScannedAt: time.Now(),
		Vulnerabilities: []reports.Vulnerability{{ID: "CVE-2021-44228", Package: long, Installed: "1", Severity: "CRITICAL", Link: "https://example.com/" + long + long}},
	}.String())
	for _, name := range []string{long, long + "2"} {
		objects = append(objects, strings.Replace(scantest.Workload("StatefulSet", "shop/"+name, ""), "app:1", "example.com/"+long+long+":1", 1))
	}
	options := loader.Options{PodSecurity: "baseline", Intake: intake.Options{Reports: intake.Names()}}
	if len(exceptions) > 0 {
		options.Paths = []string{scantest.File(t, exceptions...)}
	}
	r := recorder.Recorder{
		Scanner:  scanner.New(scantest.Source(objects...), scantest.Loader(t, options), scanner.Options{}),
		Identity: &recorder.Identity{Name: "prod"}, Store: f.db,
	}
	if _, _, err := r.Record(t.Context(), time.Time{}); err != nil {
		t.Fatal(err)
	}
}

func TestBrowserFollowsAnAdvisoryToItsException(t *testing.T) {
	f := serve(t, testdb.URL(t))
	f.recordVulnerabilities(t)
	b := newBrowser(t).signedIn(f)
	if notice := strings.Join(b.texts(".notice"), " "); strings.Count(notice, "vulnerabilit") != 1 {
		t.Errorf("the notice does not count the workloads without a report just once: %s", notice)
	}
	b.follow(".notice", "See the workloads")
	b.awaitText("#unreported", "shop/db")
	for _, path := range []string{"/images", "/scans", "/", "/findings?category=vulnerabilities"} {
		b.do(chromedp.Navigate(f.url + path))
		b.wantNoSpill(path)
	}
	b.follow("tbody", "shop/reconciler")
	b.wantNoSpill("an advisory")
	b.follow("main", "Every workload with CVE-2021-44228")
	b.want("#total", "2 findings")
	b.follow(".heading", "Draft exceptions")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=reason]"), "Lookups are off"), chromedp.SendKeys(chromedp.CSS("[name=owner]"), "me"))
	b.apply()
	f.recordVulnerabilities(t, b.texts("#draft")...)
	b.do(chromedp.Navigate(f.url + "/findings?state=excepted&group=rule"))
	b.want("#total, a.name", "2 findings of 1 rule", "vulnerabilities/CVE-2021-44228")
	b.do(chromedp.Navigate(f.url + "/findings?search=cart&severity=critical"))
	b.follow("tbody", "shop/cart")
	b.follow("main", "List all")
	b.want("#total", "3 findings")
}
