//go:build unix

package intake_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/internal/testing/reports"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/priority"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

const complete, partial = finding.Complete, finding.Partial

func TestAVulnerabilityOutlivesExpiryAndARolloutAndClosesOnARescan(t *testing.T) {
	s := newSite(t, "life")
	s.rollOut("cart", "1", "cart:1")
	s.rollOut("other", "1", "other:1")
	s.scan(complete) // A served kind with no report is no gap.

	first := s.trivy("cart-1", "c0", "cart:1", log4shell, unfixed, lesser).String()
	s.apply(first, s.trivy("other-1", "c0", "other:1").String())
	bothOpen := []string{"CVE-2021-44228 cart open", "CVE-2023-0001 cart open"}
	result := s.scan(complete, bothOpen...)
	f := result.Findings[0]
	wantText(t, []any{f.Policy, f.Resource, f.Team, f.Severity, f.Items, f.Remediation, f.Advisory.Link},
		"vulnerabilities Deployment life/cart payments critical [c0: log4j-core]", "log4j-core to 2.15.0", log4shell.Link)
	if link := result.Findings[1].Advisory.Link; link != "" {
		t.Errorf("the link %q was taken in", link)
	}

	s.delete(first)
	covered := s.scan(complete, bothOpen...).Intake.Vulnerabilities
	if covered.Workloads != 2 || covered.Current != 1 || len(covered.Lacking) != 1 || covered.Lacking[0].Image != "cart:1" {
		t.Errorf("coverage = %+v", covered)
	}
	s.want(`SELECT concat_ws(' ', critical, high, medium, report_is_current) FROM assay_v1.images WHERE image = 'cart:1'`, "1 1 1 f")
	s.apply(first)
	s.scan(complete, bothOpen...)
	s.want(`SELECT count(*)::text FROM assay_v1.finding_states`, "2")

	s.rollOut("cart", "2", "cart:2")
	second := s.trivy("cart-2", "c0", "cart:2", unfixed).String()
	s.apply(second)
	s.scan(complete, bothOpen...) // The old revision still runs.
	s.scale("cart", "1", 0, "cart:1")
	s.delete(second)
	if result := s.scan(complete, bothOpen...); len(result.Findings) > 0 {
		t.Errorf("the report on an image that no longer runs gave %v", Lines(result))
	}
	s.apply(second)
	s.scan(complete, "CVE-2021-44228 cart fixed", "CVE-2023-0001 cart open")

	s.apply(s.trivy("cart-2", "c0", "cart:2").String())
	s.scan(complete, "CVE-2021-44228 cart fixed", "CVE-2023-0001 cart fixed")
	s.want(`SELECT concat_ws(' ', image, critical, high, in_use) FROM assay_v1.images WHERE name = 'cart' ORDER BY 1`, "cart:1 1 1 f", "cart:2 0 0 t")
	s.want(`SELECT kind FROM assay_v1.stored_objects WHERE kind ILIKE '%report%'`)
}

func TestEveryContainerThatHadAVulnerabilityNeedsAReport(t *testing.T) {
	s := newSite(t, "containers")
	s.rollOut("cart", "1", "cart:1", "proxy:1")
	proxy := s.trivy("cart-1", "c1", "proxy:1", log4shell).String()
	s.apply(s.trivy("cart-1", "c0", "cart:1", log4shell).String(), proxy)
	s.scan(complete, "CVE-2021-44228 cart open")
	s.delete(proxy)
	s.scan(complete, "CVE-2021-44228 cart open")
	s.want(`SELECT unnest(items) FROM assay_v1.open_findings`, "c0: log4j-core", "c1: log4j-core")
	s.apply(s.trivy("cart-1", "c0", "cart:1").String())
	s.scan(complete, "CVE-2021-44228 cart open")

	downgraded := log4shell
	downgraded.Severity = "LOW"
	s.apply(s.trivy("cart-1", "c1", "proxy:1", downgraded).String())
	s.scan(complete, "CVE-2021-44228 cart out_of_scope")
	s.apply(proxy)
	s.scan(complete, "CVE-2021-44228 cart out_of_scope", "CVE-2021-44228 cart open")
	s.delete(s.workload("Deployment", "cart", 1), s.workload("ReplicaSet", "cart-1", 1), proxy)
	s.scan(complete, "CVE-2021-44228 cart out_of_scope", "CVE-2021-44228 cart deleted")
}

func TestAReportOnAnotherDigestOfATagProvesNothing(t *testing.T) {
	s := newSite(t, "digests")
	s.rollOut("cart", "1", "cart:1")
	running, pushedSince := "sha256:"+strings.Repeat("a", 64), "sha256:"+strings.Repeat("b", 64)
	s.apply(Object("v1", "Pod", "digests/cart-1-x"+s.ownedBy("ReplicaSet", "cart-1"), podSpec([]string{"cart:1"})+
		", status: {containerStatuses: [{name: c0, image: 'cart:1', imageID: 'docker.io/library/cart@"+running+"', ready: true, restartCount: 0}]}"))
	report := s.trivy("cart-1", "c0", "cart:1", log4shell)
	report.Digest = running
	s.apply(report.String())
	s.scan(complete, "CVE-2021-44228 cart open")
	report.Digest = pushedSince
	report.Vulnerabilities = nil
	s.apply(report.String())
	wantText(t, s.scan(complete, "CVE-2021-44228 cart open").Intake.Vulnerabilities.Lacking, "another digest")
}

func TestAStoppedTrivyIsAGapAndItsRenewalIsNone(t *testing.T) {
	s := newSite(t, "stopped")
	s.rollOut("cart", "1", "cart:1")
	report := s.trivy("cart-1", "c0", "cart:1", log4shell).String()
	const open = "CVE-2021-44228 cart open"
	s.apply(report)
	s.scan(complete, open)

	s.later = 26 * time.Hour
	wantText(t, s.scan(partial, open).Gaps, "were not renewed", "--skip-policy 'vulnerabilities'")
	s.later = 24*time.Hour + time.Minute
	s.scan(complete, open)
	s.delete(report)
	s.scan(complete, open)
	s.later = 26 * time.Hour
	wantText(t, s.scan(partial, open).Gaps, "there has been none since")

	s.later = 0
	s.apply(report)
	s.scan(complete, open)
	s.delete(report) // No expiry explains this.
	s.scan(partial, open)
	s.later = 24*time.Hour + time.Minute
	s.scan(partial, open)

	s.policies = loader.Options{PodSecurity: "baseline"}
	if _, err := s.record(false); !errors.Is(err, recorder.ErrRefused) || !strings.Contains(err.Error(), "--reports trivy") {
		t.Errorf("an audit without the reports gives %v", err)
	}
	s.policies = allReports()
	s.options.SkipPolicies = []string{"vulnerabilities"}
	s.scan(complete, "CVE-2021-44228 cart out_of_scope")
}

func TestAnAuditMayDropReportsThatTheClusterNeverHad(t *testing.T) {
	s := newSite(t, "never")
	s.policies.PodSecurity = "baseline"
	s.scan(complete)
	s.policies = loader.Options{PodSecurity: "baseline"}
	s.scan(complete)
}

func TestAMalformedReportIsListedAndClearsNothing(t *testing.T) {
	s := newSite(t, "malformed")
	s.rollOut("cart", "1", "cart:1")
	s.rollOut("shop", "1", "shop:1")
	s.apply(s.trivy("cart-1", "c0", "cart:1", log4shell).String())
	s.scan(complete, "CVE-2021-44228 cart open")
	s.apply(s.trivy("shop-1", "c0", "shop:1", unfixed).String())
	for problem, change := range map[string][2]string{
		"not of the right type": {`"vulnerabilities":[]`, `"vulnerabilities":"hunter2"`},
		"shorter than":          {`"criticalCount":0`, `"criticalCount":1`},
		"not its own":           {`resource.namespace":"malformed"`, `resource.namespace":"kube-system"`},
	} {
		s.apply(strings.Replace(s.trivy("cart-1", "c0", "cart:1").String(), change[0], change[1], 1))
		result := s.scan(complete, "CVE-2021-44228 cart open", "CVE-2023-0001 shop open")
		wantText(t, result.Warnings, "replicaset-cart-1-c0", problem)
		if strings.Contains(strings.Join(result.Warnings, ""), "hunter2") {
			t.Errorf("a warning quotes the report: %v", result.Warnings)
		}
	}
}

func TestAnExceptionNamesAnAdvisoryWhileItsReportIsAway(t *testing.T) {
	s := newSite(t, "excepted")
	s.rollOut("cart", "1", "cart:1")
	s.rollOut("other", "1", "other:1")
	report := s.trivy("cart-1", "c0", "cart:1", log4shell, unfixed).String()
	s.apply(report, s.trivy("other-1", "c0", "other:1").String())
	open := []string{"CVE-2021-44228 cart open", "CVE-2023-0001 cart open"}
	s.scan(complete, open...)
	s.policies.Paths = []string{File(t, Native("AuditException", "no-fix", "policies: [vulnerabilities], rules: [CVE-2023-0001], reason: no fix yet, permanent: true"))}
	for _, change := range []func(...string){s.delete, s.apply} {
		change(report)
		s.scan(complete, open...)
		s.want(`SELECT rule FROM assay_v1.open_findings WHERE excepted`, "CVE-2023-0001")
		s.want(`SELECT matched::text FROM assay_v1.exceptions`, "1")
	}
}

func TestAFixableCriticalRaisesAnExposedWorkloadAndShowsOnItsPath(t *testing.T) {
	var objects []string
	for _, name := range []string{"a", "b"} {
		objects = append(objects, Workload("StatefulSet", name+"/web", ""),
			Object("v1", "Service", name+"/web", "spec: {type: LoadBalancer, selector: {app: a}, ports: [{port: 80}]}"),
			Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name,
				"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: "+name+", name: default}]"))
	}
	options := allReports()
	options.Builtin = []string{"paths"}
	for first, found := range map[string]reports.Vulnerability{"a": unfixed, "b": log4shell} {
		report := reports.Trivy{Namespace: "b", Container: "app", Registry: "index.docker.io", Repository: "library/app", Tag: "1", ScannedAt: time.Now()}
		report.Owner.Kind = "StatefulSet"
		report.Owner.Name = "web"
		report.Vulnerabilities = []reports.Vulnerability{found}
		var ranker priority.Ranker
		for _, f := range ScanWith(t, options, append(objects, report.String())...).Findings {
			ranker.Add("", f, time.Time{})
		}
		top := ranker.Top(1)[0]
		if top.Resource.Namespace != first || slices.Contains(top.Lead.Path.Vulnerabilities, log4shell.ID) != (first == "b") {
			t.Errorf("with %s, the first is %s, whose path has %v", found.ID, top.Resource, top.Lead.Path.Vulnerabilities)
		}
	}
}

func TestAPathKeepsItsVulnerabilityWhileTheReportIsRenewed(t *testing.T) {
	s := newSite(t, "renewed")
	s.policies.Builtin = []string{"paths"}
	s.rollOut("web", "1", "web:1")
	report := s.trivy("web-1", "c0", "web:1", log4shell).String()
	s.apply(report, Object("v1", "Service", "renewed/web", "spec: {type: LoadBalancer, selector: {app: a}, ports: [{port: 80}]}"),
		Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "renewed",
			"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: renewed, name: default}]"))
	open := []string{"CVE-2021-44228 web open", "exposed-to-cluster-admin web open"}
	s.scan(complete, open...)
	s.later = 24*time.Hour + time.Minute
	s.delete(report)
	s.scan(complete, open...)
	s.want(`SELECT detail #>> '{path,vulnerabilities,0}' FROM assay_v1.finding_states WHERE policy = 'attack-paths'`, log4shell.ID)
}

func TestQuestionsTellVulnerabilitiesFromConfiguration(t *testing.T) {
	s := newSite(t, "questions")
	s.policies.PodSecurity = "baseline"
	s.rollOut("cart", "1", "cart:1")
	s.apply(Workload("StatefulSet", "questions/db", Privileged))
	s.scan(complete, "privileged db open")
	reader, ctx := s.db.Everything(), t.Context()
	advisory := store.Filter{Rules: []string{"CVE-1999-0001"}}
	if covered, err := reader.Coverage(ctx, advisory); err != nil || !covered.Partial() {
		t.Errorf("without any report, the absence of an advisory is %s, %v", covered.Status, err)
	}

	s.apply(s.trivy("cart-1", "c0", "cart:1", log4shell, unfixed).String())
	s.scan(complete, "CVE-2021-44228 cart open", "CVE-2023-0001 cart open", "privileged db open")
	covered, err := reader.Coverage(ctx, advisory)
	wantText(t, []any{err, covered.Status, covered.Limits}, "<nil> complete", "1 of 2 workloads", "below high")
	lacking, err := reader.UnreportedImages(ctx, store.Filter{})
	wantText(t, []any{err, len(lacking), lacking}, "<nil> 1", "StatefulSet questions/db")
	if lacking, err := s.db.ForTeams("another").UnreportedImages(ctx, store.Filter{}); err != nil || len(lacking) > 0 {
		t.Errorf("another team sees %v, %v", lacking, err)
	}
	byCategory, err := reader.Trend(ctx, store.Filter{}, store.TrendOptions{By: store.ByCategory})
	if err != nil {
		t.Fatal(err)
	}
	for i, category := range []finding.Category{finding.Vulnerabilities, finding.Configuration} {
		filter := store.Filter{Category: category}
		counts, countErr := reader.Counts(ctx, filter, store.ByCategory)
		trend, trendErr := reader.Trend(ctx, filter, store.TrendOptions{})
		times, timeErr := reader.TimeToFix(ctx, filter, time.Now().Add(-time.Hour), store.ByCategory)
		if err := errors.Join(countErr, trendErr, timeErr); err != nil {
			t.Fatal(err)
		}
		series := byCategory.Series[i]
		got := []int{counts[0].Open, trend.Total()[len(trend.Times)-1].Open, times[0].Open, series.Points[len(series.Points)-1].Open}
		if !slices.Equal(got, slices.Repeat([]int{2 - i}, 4)) || len(counts) != 1 || counts[0].Key != string(category) || series.Key != string(category) {
			t.Errorf("%s: counts %v, series %s, figures %v", category, counts, series.Key, got)
		}
	}
}

func TestANewAdvisoryInACommonBaseImageIsOneLineOfADigest(t *testing.T) {
	s := newSite(t, "digest")
	s.sinks = []store.Sink{{Name: "all", MinSeverity: finding.Info}, {Name: "other-team", Teams: []string{"another"}, MinSeverity: finding.Info}}
	images := map[string]string{"a": "a:1", "b": "b:1", "c": "b:1"}
	for name, image := range images {
		s.rollOut(name, "1", image)
	}
	s.scan(complete)
	for name, image := range images {
		s.apply(s.trivy(name+"-1", "c0", image, unfixed).String())
	}
	s.rollOut("d", "1", "d:1")
	s.apply(s.trivy("d-1", "c0", "d:1", unfixed, log4shell).String())
	s.scan(complete, "CVE-2021-44228 d open", "CVE-2023-0001 a open", "CVE-2023-0001 b open", "CVE-2023-0001 c open", "CVE-2023-0001 d open")
	s.want(`SELECT concat_ws(' ', sink, payload ? 'findings', news ->> 'event', news -> 'count', line -> 'advisories', line -> 'images', line -> 'workloads')
		FROM assay.outbox, jsonb_array_elements(payload -> 'vulnerabilities') news, jsonb_array_elements(news -> 'groups') line`,
		`all f opened 5 ["CVE-2021-44228", "CVE-2023-0001"] ["d:1"] 1`, `all f opened 5 ["CVE-2023-0001"] ["a:1", "b:1"] 3`)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func TestAServerFollowsReportsByAWatch(t *testing.T) {
	s := newSite(t, "watched")
	s.rollOut("cart", "1", "cart:1")
	var lists atomic.Int32
	config := rest.CopyConfig(s.plane.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/vulnerabilityreports") && !r.URL.Query().Has("watch") {
				lists.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	source, err := cluster.New(config, cluster.Options{Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	audit := recorder.Recorder{Scanner: scanner.New(source, Loader(t, s.policies), s.options), Identity: &recorder.Identity{UID: "uid"}, Store: s.db}
	await := func(open int) {
		Eventually(t, func() error {
			_, receipt, err := audit.Record(t.Context(), time.Time{})
			if err != nil || receipt.Open != open {
				return fmt.Errorf("%d are open, want %d: %w", receipt.Open, open, err)
			}
			return nil
		})
	}
	await(0)
	s.apply(s.trivy("cart-1", "c0", "cart:1", log4shell, unfixed).String())
	await(2)
	before := lists.Load()
	s.apply(s.trivy("cart-1", "c0", "cart:1", unfixed).String())
	await(1)
	if lists.Load() != before {
		t.Error("the reports were listed again")
	}
}
