package evidence

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// dayOf counts from a moment a little under twenty days ago.
func dayOf(n int) time.Time { return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, n-20) }

func failScan(t *testing.T, db *store.Store, cluster string, at time.Time) {
	t.Helper()
	lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: at, Wait: true})
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Release()
	if err := lease.Fail(t.Context(), "the token expired"); err != nil {
		t.Fatal(err)
	}
}

// recordDays scans at the start of the days 0 to 15, unless change leaves a result without a status.
func recordDays(t *testing.T, db *store.Store, cluster string, change func(day int, r *finding.Result)) {
	t.Helper()
	for day := range 16 {
		result := cleanScan()
		result.SeenNamespaces = []string{"payments", "shop"}
		change(day, result)
		if result.Status != "" {
			record(t, db, cluster, dayOf(day), result)
		}
	}
}

func periodOf(t *testing.T, db *store.Store, cluster string, namespaces ...string) *Report {
	t.Helper()
	return ask(t, db, Request{Framework: "cis", Since: dayOf(1), Filter: store.Filter{Clusters: []string{cluster}, Namespaces: namespaces, At: dayOf(15).Add(time.Hour)}})
}

func TestAControlPassesForAPeriodOnlyIfItWasCheckedThroughout(t *testing.T) {
	url := testdb.URL(t)
	db := testdb.Open(t, url)
	during := func(first, last int, change func(*finding.Result)) func(int, *finding.Result) {
		return func(day int, r *finding.Result) {
			if day >= first && day <= last {
				change(r)
			}
		}
	}
	skip := func(r *finding.Result) { r.Status = "" }
	for name, test := range map[string]struct {
		change func(int, *finding.Result)
		breaks int
		reason string
	}{
		"steady":          {func(int, *finding.Result) {}, 0, ""},
		"began late":      {during(0, 2, skip), 1, "The scans do not cover all of the period."},
		"went silent":     {during(5, 8, skip), 1, "The scans do not cover all of the period."},
		"rule came later": {during(0, 3, func(r *finding.Result) { r.Policies = r.Policies[1:] }), 0, "pod-security/privileged was not evaluated in full from " + fromTo(store.Stretch{Since: dayOf(1), Until: dayOf(4)}) + "."},
		"gap":             {during(6, 6, func(r *finding.Result) { r.Policies[0].Partial = true }), 0, "pod-security/privileged was not evaluated in full from " + fromTo(store.Stretch{Since: dayOf(6), Until: dayOf(7)}) + "."},
		"gap elsewhere":   {during(6, 6, func(r *finding.Result) { r.Policies[1].Partial = true }), 0, ""},
		"gap before":      {during(0, 0, func(r *finding.Result) { r.Policies[0].Partial = true }), 0, ""},
		"narrowed":        {during(3, 4, func(r *finding.Result) { r.Namespaces = []string{"shop"} }), 0, "During the period, namespaces were left out of 2 scans."},
		"trimmed":         {func(int, *finding.Result) {}, 1, "The scans do not cover all of the period."},
	} {
		recordDays(t, db, name, test.change)
		if name == "trimmed" {
			if _, err := db.Retain(t.Context(), name, 10*24*time.Hour); err != nil {
				t.Fatal(err)
			}
		}
		r := periodOf(t, db, name)
		got := controlIn(r, "5.2.2")
		want := map[bool]Status{true: Passed, false: PartlyCovered}[test.reason == ""]
		if reasons := strings.Join(got.Uncovered, " "); got.Status != want || reasons != test.reason {
			t.Errorf("%s: %s, because %q", name, got.Status, reasons)
		}
		if breaks := r.Clusters[0].Period.Breaks; len(breaks) != test.breaks || len(r.Warnings) != test.breaks {
			t.Errorf("%s: the breaks are %v, and the warnings %q", name, breaks, r.Warnings)
		}
	}
	if b := periodOf(t, db, "went silent").Clusters[0].Period.Breaks[0]; !b.Until.Equal(dayOf(9)) || b.Since.Before(dayOf(5)) || b.Since.After(dayOf(6)) {
		t.Errorf("the break lasts from %s", fromTo(b))
	}
}

func TestAPeriodCountsFixesByTheDeadlinesOfTheirDay(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	agents := finding.Exception{Name: "agents", Reason: "needs the host", Owner: "platform"}
	brief := finding.Exception{Name: "brief", Reason: "for a migration", Expires: dayOf(4).Add(time.Hour)}
	recordDays(t, db, "prod", func(day int, r *finding.Result) {
		r.Proof = func(open finding.Open) finding.CloseReason {
			return map[string]finding.CloseReason{"gone": finding.Deleted, "dropped": finding.OutOfScope, "early": finding.Fixed, "quick": finding.Fixed, "slow": finding.Fixed, "agent": finding.Fixed}[open.Name]
		}
		for name, days := range map[string][2]int{"early": {0, 1}, "quick": {2, 9}, "slow": {0, 10}, "stuck": {3, 99}, "fresh": {14, 99}, "gone": {2, 3}, "dropped": {2, 3}, "agent": {2, 12}} {
			if day >= days[0] && day < days[1] {
				f := breach(r, "privileged", name)
				f.Severity = finding.Critical
				f.Exception = map[string]*finding.Exception{"agent": &agents}[name]
			}
		}
		r.Exceptions = []finding.ExceptionUse{{Exception: brief}, {Exception: finding.Exception{Name: "broken"}, Problem: "a typo"}}
		if day >= 2 && day < 13 {
			r.Exceptions = append(r.Exceptions, finding.ExceptionUse{Exception: agents, Matched: day})
		}
	})
	failScan(t, db, "prod", dayOf(15).Add(time.Minute))
	if err := db.SetDeadlines(t.Context(), store.Deadlines{finding.Critical: 1000 * time.Hour}); err != nil {
		t.Fatal(err)
	}

	r := periodOf(t, db, "prod")
	p := r.Clusters[0].Period
	want := Outcomes{Opened: 6, Fixed: 3, FixedInTime: 1, FixedLate: 1, Deleted: 1, LeftAudit: 1, Overdue: 1}
	if p.Total != want || *p.BySeverity[finding.Critical] != want || *controlIn(r, "5.2.2").Period != want || *controlIn(r, "5.6.2").Period != (Outcomes{}) {
		t.Errorf("in all: %s Under the control: %s", p.Total, controlIn(r, "5.2.2").Period)
	}
	if len(p.Late) != 1 || p.Late[0].Resource.Name != "slow" || p.Scans != (store.ScanTally{Complete: 14, Failed: 1}) {
		t.Errorf("fixed late: %+v; scans: %+v", p.Late, p.Scans)
	}
	wantExceptions := []Exception{
		{store.ExceptionTerm{Exception: agents, Stretch: store.Stretch{Since: dayOf(2), Until: dayOf(13)}}, 1},
		{store.ExceptionTerm{Exception: brief, Stretch: store.Stretch{Since: dayOf(1), Until: brief.Expires}}, 0},
	}
	if diff := cmp.Diff(wantExceptions, p.Exceptions); diff != "" {
		t.Error(diff)
	}
	for format, wants := range map[string][]string{
		"table": {"Warning: prod had 1 failed scan and 0 partial ones in the period", "15 scans ran, without a break", "3 fixed (1 in time, 1 late)", "agents (owner platform, permanent) covered 1 finding"},
		"html":  {"15 scans ran, without a break", "shop/slow", "for a migration"},
		"csv":   {"\nfixed-late,", "\nexception,", ",6,3,1,1,1,1,1"},
		"json":  {`"fixedInTime": 1`, `"fixedAt"`, `"breaks": []`},
	} {
		for _, want := range wants {
			if !strings.Contains(written(t, r, format), want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}

	elsewhere := periodOf(t, db, "prod", "payments").Clusters[0].Period
	if elsewhere.Total != (Outcomes{}) || len(elsewhere.Exceptions)+len(elsewhere.Late) > 0 {
		t.Errorf("another namespace has %+v", elsewhere)
	}
	if got := fmt.Sprint(periodOf(t, db, "prod", "shop").Clusters[0].Period.Exceptions); !strings.Contains(got, "agents") || strings.Contains(got, "brief") {
		t.Errorf("the namespace has the exceptions %s", got)
	}
}

func TestAPeriodIncludesAClusterThatWasRetiredWithinIt(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	record(t, db, "old", dayOf(0), scopedScan())
	record(t, db, "prod", time.Time{}, cleanScan())
	if _, err := db.Retire(t.Context(), "old", true); err != nil {
		t.Fatal(err)
	}
	r := ask(t, db, Request{Framework: "cis", Since: dayOf(0)})
	if len(r.Clusters) != 2 || r.Clusters[0].Period.Total != (Outcomes{LeftAudit: 1}) || !strings.Contains(r.Warnings[0], "was retired") {
		t.Errorf("%d clusters, the first with %s The warnings: %q", len(r.Clusters), r.Clusters[0].Period.Total, r.Warnings)
	}
}
