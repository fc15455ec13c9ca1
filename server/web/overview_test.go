package web

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestBrowserReadsTheOverview(t *testing.T) {
	f := serveFleet(t)
	b := newBrowser(t).signedIn(f)
	b.want(".key", "123 opened (left)", "1 closed (right)")
	// The chart is in two clusters, and each of its objects takes one row.
	b.want("#fix-first td > a", "shop/app-00", "shop/app-04", "shop/app-08", "shop/app-12", "shop/app-16")
	b.want("#fix-first tr:first-child small", "Deployment · east and 1 more cluster")
	b.follow("#fix-first", "1 more cluster")
	b.want("a.name", "shop/app-00", "shop/app-00")
	b.do(chromedp.Navigate(f.url))
	b.want("#by-team header a, #by-team tr:last-child a.name", "All 12", "(no team)")
	b.follow("#by-team", "All 12")
	if teams := b.texts("#by-team a.name"); len(teams) != 12 {
		t.Errorf("the teams are %q", teams)
	}
	b.follow("#by-team", "(no team)")
	b.want("a.name", "shop/cart")
}

func TestOpenedAgainstClosedCountsTheWholePeriod(t *testing.T) {
	f := serve(t, testdb.Seeded(t, seed.Sample()))
	db := testdb.Connect(t, f.databaseURL)
	for _, period := range []time.Duration{5 * time.Hour, 29 * time.Hour, 7*day + time.Hour, 30*day + 13*time.Hour, 365 * day} {
		for _, team := range []string{"", "checkout"} {
			at := time.Now().UTC().Add(-3 * day).Truncate(time.Second)
			var opened, closed int
			must(0, db.QueryRow(t.Context(), `
				SELECT count(*) FILTER (WHERE change LIKE '%opened'), count(*) FILTER (WHERE change = 'closed') FROM assay_v1.changes
				WHERE at > $1 AND at <= $2 AND $3 IN ('', team)`, at.Add(-period), at, team).Scan(&opened, &closed))
			f.withToken().get(fmt.Sprintf("/?at=%s&since=%s&team=%s", at.Format(time.RFC3339), period, team)).
				want(t, http.StatusOK, ">"+report.Number(opened)+" opened (left)", ">"+report.Number(closed)+" closed (right)")
		}
	}
}

func TestBrowserReadsPoliciesAndExceptionsAcrossClusters(t *testing.T) {
	f := serve(t, testdb.URL(t))
	lapsed := finding.Exception{Name: "lapsed", Reason: "why", Expires: time.Now().Add(-time.Hour)}
	ports := finding.Exception{Name: "ports", Reason: "why"}
	for _, cluster := range []string{"east", "west", "north", "gone"} {
		s := scanOf(cluster)
		s.Exceptions = []finding.ExceptionUse{{Exception: ports}}
		if cluster == "east" {
			s.add("shop/web", "pod-security/hostPorts", finding.High, "search").Exception = &ports
			s.add("shop/old", "pod-security/privileged", finding.High, "search").MatchedBy = []string{"lapsed"}
			s.Exceptions = []finding.ExceptionUse{{Exception: ports, Matched: 1}, {Exception: lapsed, Matched: 1}}
		}
		for i := range map[string]int{"north": 4, "west": 1, "gone": 2}[cluster] {
			s.add(fmt.Sprint("shop/app-", i), "labels/owner, or team", finding.Low, map[string]string{"north": "checkout"}[cluster])
		}
		f.commit(t, s, 2*time.Hour)
		if cluster == "north" { // The policy breaks there, and its findings stay open.
			s.Status = finding.Partial
			s.Gaps = []finding.Gap{{Subject: "policy labels", Reason: "it does not compile"}}
			s.Policies[1] = finding.Policy{Name: "labels", Kind: "AuditPolicy", State: finding.Invalid, Reason: "it does not compile"}
			s.Findings = nil
			s.Proof = func(finding.Open) finding.CloseReason { return finding.Unproved }
			f.commit(t, s, time.Minute)
		}
	}
	must(f.db.Retire(t.Context(), "gone", true))
	b := newBrowser(t).signedIn(f)

	b.follow(".top nav", "Policies")
	b.want("[data-label='still open']", "4")
	b.follow("[data-label='still open']", "4")
	b.want("#total", "4 findings")
	f.member("shop-devs").get("/policies").want(t, http.StatusOK, ">4</a>", "No other policy has findings")

	b.do(chromedp.Navigate(f.url + "/exceptions"))
	b.want("[data-label=findings] small", "matches nothing in west", "not known in north: the scan had gaps")
	b.follow("tbody", "lapsed")
	b.want("a.name", "shop/old")
	f.withToken().get("/api/v1/exceptions?cluster=north").want(t, http.StatusOK, `"partial":true`)

	b.do(chromedp.Navigate(f.url + "/clusters"))
	b.awaitText("tbody", "no longer scanned")
	b.follow("tbody", "gone-retired")
	for _, tab := range []string{"Overview", "Policies", "Exceptions", "Findings"} {
		b.follow(".top nav", tab)
		b.awaitText(".retired", "was retired on")
		b.want(".tile, #total")
	}
	b.follow(".retired", "as it last stood")
	b.want("#total", "2 findings")
}
