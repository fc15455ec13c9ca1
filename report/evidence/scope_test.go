package evidence

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// scopedScan has a privileged workload of team checkout in shop, and none of team billing in payments.
func scopedScan() *finding.Result {
	r := cleanScan()
	r.SeenNamespaces = []string{"payments", "shop"}
	r.SeenTeams = []string{"billing", "checkout"}
	breach(r, "privileged", "cart")
	return r
}

func breakHouseRule(r *finding.Result, object finding.Resource) {
	f := &finding.Finding{Policy: "house", PolicyKind: "AuditPolicy", Rule: "default-namespace", Result: finding.Fail, Severity: finding.Low, Message: "breaks it", Resource: object}
	f.Fingerprint = f.Key().Fingerprint("uid")
	r.Findings = append(r.Findings, f)
}

func TestAScopeSetsStatusesAndCounts(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	on := func(kind, name string) func(*finding.Result) {
		return func(r *finding.Result) { breakHouseRule(r, finding.Resource{APIVersion: "v1", Kind: kind, Name: name}) }
	}
	only := func(namespace string) func(*finding.Result) {
		return func(r *finding.Result) { r.Namespaces = []string{namespace} }
	}
	passedOver := func(r *finding.Result) { r.Policies[0].PassedOver = []string{"payments"} }
	payments := Scope{Namespaces: []string{"payments"}}
	for name, test := range map[string]struct {
		change  func(*finding.Result)
		scope   Scope
		control string
		status  Status
		reason  string
	}{
		"clean namespace":    {nil, payments, "5.2.2", Passed, ""},
		"failing namespace":  {nil, Scope{Namespaces: []string{"payments", "shop"}}, "5.2.2", Failed, ""},
		"clean team":         {nil, Scope{Teams: []string{"billing"}}, "5.2.2", Passed, ""},
		"failing team":       {nil, Scope{Teams: []string{"checkout"}}, "5.2.2", Failed, ""},
		"misspelt namespace": {nil, Scope{Namespaces: []string{"payments", "shpo"}}, "5.2.2", NotCovered, `the namespace "shpo"`},
		"misspelt team":      {nil, Scope{Teams: []string{"biling"}}, "5.2.2", NotCovered, `the team "biling"`},
		"its own Namespace":  {on("Namespace", "payments"), payments, "5.6.4", Failed, ""},
		"another Namespace":  {on("Namespace", "shop"), payments, "5.6.4", Passed, ""},
		"cluster-scoped":     {on("PersistentVolume", "disk"), payments, "5.6.4", NotCovered, "leaves out 1 finding on cluster-scoped objects"},
		"asked for as well":  {on("PersistentVolume", "disk"), Scope{Namespaces: []string{"payments", ""}}, "5.6.4", Failed, ""},
		"scanned just there": {only("payments"), payments, "5.2.2", Passed, ""},
		"and nothing above":  {only("payments"), payments, "5.6.4", PartlyCovered, "left out cluster-scoped objects"},
		"scanned elsewhere":  {only("shop"), payments, "5.2.2", NotCovered, "only in shop"},
		"no rule there":      {passedOver, payments, "5.2.2", NotCovered, "applied to the objects in payments"},
	} {
		result := scopedScan()
		if test.change != nil {
			test.change(result)
		}
		record(t, db, name, time.Time{}, result)
		got := controlOf(t, db, "cis:"+test.control, store.Filter{Clusters: []string{name}, Namespaces: test.scope.Namespaces, Teams: test.scope.Teams})
		reasons := strings.Join(got.Uncovered, " ")
		if got.Status != test.status || !strings.Contains(reasons, test.reason) || test.reason == "" && reasons != "" || (got.Failed == 1) != (test.status == Failed) {
			t.Errorf("%s: %s is %s with %d findings, because %q", name, test.control, got.Status, got.Failed, reasons)
		}
	}
}

func TestAClusterWithoutTheScopePassesNothing(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	record(t, db, "prod", time.Time{}, scopedScan())
	record(t, db, "lab", time.Time{}, cleanScan())
	record(t, db, "dark", time.Now().AddDate(0, 0, -9), cleanScan())
	r := collect(t, db, "cis", store.Filter{Namespaces: []string{"payments"}})
	if !slices.Equal(r.OutOfScope, []string{"lab"}) || len(r.Clusters) != 2 || r.Clusters[0].Summary[Passed] > 0 || r.Clusters[1].Summary[Passed] == 0 {
		t.Errorf("out of scope: %v; clusters: %+v", r.OutOfScope, r.Clusters)
	}
	if _, err := shipped(t).Collect(t.Context(), db.ForTeams("billing"), Request{Framework: "cis"}); err == nil {
		t.Error("a reader who may not see the policies got a report")
	}
}

func TestScopeAndWarningsComeFirstInEveryFormat(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	record(t, db, "silent", time.Now().AddDate(0, 0, -9), scopedScan())
	record(t, db, "broken", time.Now().Add(-time.Hour), scopedScan())
	failScan(t, db, "broken", time.Time{})
	r := collect(t, db, "cis", store.Filter{Namespaces: []string{"payments"}})
	for _, format := range FormatNames() {
		top, _, _ := strings.Cut(written(t, r, format), "5.1.1")
		for _, want := range []string{"payments", "silent (silent)", "broken (failing)", "the token expired"} {
			if !strings.Contains(top, want) {
				t.Errorf("%s does not lead with %q", format, want)
			}
		}
	}
}
