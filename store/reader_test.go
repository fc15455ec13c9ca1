package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func fieldOf(err error) string {
	if wrong, ok := errors.AsType[*store.InputError](err); ok {
		return wrong.Field
	}
	return ""
}

func errorOf[T any](_ T, err error) error { return err }

func TestWrongQuestionsNameTheirPart(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	record(t, db, "c", time.Now().Add(-day), resultOf(found("c", "a"), found("c", "b")), store.CommitOptions{})
	ctx, r, none := t.Context(), db.Everything(), store.Filter{}
	cursor := must(r.Findings(ctx, none, store.Worst, store.Page{Limit: 1})).Next
	for _, test := range []struct {
		field string
		err   error
	}{
		{"cluster", errorOf(r.Counts(ctx, store.Filter{Clusters: []string{"typo"}}, store.Overall))},
		{"severity", errorOf(r.Counts(ctx, store.Filter{Severities: []finding.Severity{"grave"}}, store.Overall))},
		{"by", errorOf(r.Counts(ctx, none, "name"))},
		{"by", errorOf(r.Trend(ctx, none, store.TrendOptions{By: "name"}))},
		{"step", errorOf(r.Trend(ctx, none, store.TrendOptions{Step: time.Second}))},
		{"step", errorOf(r.Trend(ctx, none, store.TrendOptions{Step: -day}))},
		{"since", errorOf(r.Trend(ctx, store.Filter{At: time.Now().Add(-time.Hour)}, store.TrendOptions{Since: time.Now()}))},
		{"filter", errorOf(r.Trend(ctx, store.Filter{Search: "a"}, store.TrendOptions{}))},
		{"sort", errorOf(r.Findings(ctx, none, "message", store.Page{}))},
		{"limit", errorOf(r.Findings(ctx, none, store.Worst, store.Page{Limit: 1001}))},
		{"cursor", errorOf(r.Findings(ctx, none, store.Worst, store.Page{Cursor: "!"}))},
		{"cursor", errorOf(r.Findings(ctx, none, store.Newest, store.Page{Cursor: cursor}))},
		{"cursor", errorOf(r.Scans(ctx, none, store.Page{Cursor: cursor}))},
		{"status", errorOf(r.Scans(ctx, none, store.Page{}, "fine"))},
		{"fingerprint", errorOf(r.Life(ctx, "abc"))},
	} {
		if fieldOf(test.err) != test.field {
			t.Errorf("got %v, want an error about %s", test.err, test.field)
		}
	}
}

func TestFurtherFilters(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	old := found("c", "old", func(f *finding.Finding) {
		f.Message = `100% of C:\Users [Über\]^-`
		f.MatchedBy = []string{"e"}
	})
	accepted := found("c", "accepted", func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "e"} })
	record(t, db, "c", time.Now().Add(-40*day), resultOf(old, accepted), store.CommitOptions{})
	recordNow(t, db, "c", old, accepted, found("c", "new", func(f *finding.Finding) { f.Rule = "host_pid" }))
	for _, test := range []struct {
		filter store.Filter
		want   string
	}{
		{store.Filter{Search: "SHOP/old privileged"}, "old"},
		{store.Filter{Search: "%"}, "old"},
		{store.Filter{Search: `\u`}, "old"},
		{store.Filter{Search: "_"}, "new"},
		{store.Filter{Search: old.Fingerprint[:8]}, "old"},
		{store.Filter{Search: strings.ToUpper(old.Fingerprint[:8])}, "old"},
		{store.Filter{Search: "old new"}, ""},
		{store.Filter{Search: "deployment/old"}, "old"},
		{store.Filter{Search: "deployment.apps/old Deployment/shop/old"}, "old"},
		{store.Filter{Search: "CHECKOUT new"}, "new"},
		{store.Filter{Search: "über"}, "old"},
		{store.Filter{Search: `[ÜBER\]^-`}, "old"},
		{store.Filter{Search: "üb.r"}, ""},
		{store.Filter{Search: "a b c d e f h i k l m n o p r s t u zebra"}, ""},
		{store.Filter{Object: "deployment/old"}, "old"},
		{store.Filter{Object: "Deployment/ol"}, ""},
		{store.Filter{MatchedBy: "e"}, "accepted old"},
		{store.Filter{Rules: []string{"host_pid"}}, "new"},
		{store.Filter{Overdue: true}, "old"},
		{store.Filter{Overdue: true, At: time.Now().Add(-20 * day)}, ""},
		{store.Filter{Excepted: new(false)}, "new old"},
		{store.Filter{Exception: "e"}, "accepted"},
		{store.Filter{OpenedSince: time.Now().Add(-day)}, "new"},
	} {
		var names []string
		for _, r := range allFindings(t, db.Everything(), test.filter) {
			names = append(names, r.Resource.Name)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%+v finds %q, want %q", test.filter, got, test.want)
		}
	}
	must(0, db.SetDeadlines(t.Context(), store.Deadlines{finding.High: 42 * day, finding.Low: 0}))
	want := store.Deadlines{finding.Critical: 7 * day, finding.High: 42 * day, finding.Medium: 90 * day}
	if got := must(db.Everything().Deadlines(t.Context(), time.Time{})); !reflect.DeepEqual(got, want) || len(allFindings(t, db.Everything(), store.Filter{Overdue: true})) != 0 {
		t.Errorf("deadlines are %v, want %v and nothing overdue", got, want)
	}
}

func TestScansComeInPagesNewestFirst(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	at := time.Now().Add(-day)
	for _, cluster := range []string{"a", "b", "c"} {
		record(t, db, cluster, at, resultOf(), store.CommitOptions{})
	}
	record(t, db, "a", time.Time{}, busyScan("a"), store.CommitOptions{})
	first := must(db.Everything().Scans(t.Context(), store.Filter{}, store.Page{Limit: 2}))
	second := must(db.Everything().Scans(t.Context(), store.Filter{}, store.Page{Limit: 2, Cursor: first.Next}))
	var got string
	for _, scan := range append(first.Scans, second.Scans...) {
		got += scan.Cluster + strings.Repeat("!", len(scan.Gaps))
	}
	if got != "a!cba" || second.Next != "" {
		t.Fatalf("got %q and then cursor %q", got, second.Next)
	}
}

// This calls every method of Reader by reflection, so that a new one cannot be forgotten.
func TestNoQueryShowsAnotherTeamsData(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	theirs := found("c", "secret-app", func(f *finding.Finding) {
		f.Team, f.Policy, f.Resource.Namespace, f.Message = "secret-team", "secret-policy", "secret-namespace", "secret-message"
		f.Exception = &finding.Exception{Name: "secret-exception"}
	})
	result := resultOf(found("c", "cart"), theirs, found("c", "secret-job", func(f *finding.Finding) { f.Team = "secret-team" }))
	result.Policies = append(result.Policies, finding.Policy{Name: "secret-policy"})
	result.Gaps, result.Namespaces = []finding.Gap{{Subject: "secret-gap", Reason: "secret"}}, []string{"shop", "secret-namespace"}
	unreported := finding.ImageReport{Resource: theirs.Resource, Team: theirs.Team, Image: "secret-image", Reason: "it has no report"}
	result.Intake.Vulnerabilities = &finding.VulnerabilityCoverage{Images: []finding.ImageReport{unreported}}
	objects := scantest.Stored(t, scantest.Pod("secret-namespace/secret-app, labels: {team: secret-team}", ""))
	objects.Catalog.Namespaces = result.Namespaces
	record(t, db, "c", time.Now().Add(-day), result, store.CommitOptions{Contents: scantest.Ready(objects)})
	must(0, must(db.Acquire(t.Context(), tickRequest("c"))).Fail(t.Context(), "secret-error"))
	snapshot := must(db.Everything().Snapshots(t.Context(), store.Filter{}))[0]

	answers := func(reader store.Reader, f store.Filter) map[string]string {
		all := map[string]string{}
		for method, call := range reflect.ValueOf(reader).Methods() {
			var args []reflect.Value
			for parameter := range call.Type().Ins() {
				for _, value := range []any{
					t.Context(), f, store.Worst, store.Page{}, store.ByTeam, time.Now().Add(-2 * day), store.TrendOptions{By: store.ByNamespace}, theirs.Fingerprint, store.PerObject,
					snapshot, []string{"Pod"}, store.ImagePage{}, 5, []store.Dimension{store.ByTeam, store.ByPolicy},
				} {
					if reflect.TypeOf(value).AssignableTo(parameter) {
						args = append(args, reflect.ValueOf(value))
					}
				}
			}
			invoke := call.Call
			if call.Type().IsVariadic() && len(args) == call.Type().NumIn() {
				invoke = call.CallSlice
			}
			answer := invoke(args)[0]
			items := []any{}
			if answer.Kind() == reflect.Func {
				for item := range answer.Seq2() {
					items = append(items, item.Interface())
				}
			} else {
				items = append(items, answer.Interface())
			}
			encoded, err := json.Marshal(items)
			if err != nil { // A Period is never sent as JSON.
				encoded = fmt.Append(nil, items...)
			}
			all[method.Name] = string(encoded)
		}
		return all
	}
	for method, answer := range answers(db.Everything(), store.Filter{}) {
		if method != "Deadlines" && method != "Turnover" && !strings.HasSuffix(method, "Total") && !strings.Contains(answer, "secret") {
			t.Errorf("%s shows nothing that could leak, so this test does not cover it: %s", method, answer)
		}
	}
	for _, f := range []store.Filter{{}, {Teams: []string{"secret-team"}}, {At: time.Now()}} {
		for method, answer := range answers(db.ForTeams("checkout"), f) {
			if strings.Contains(answer, "secret") {
				t.Errorf("%s with %+v shows another team's data: %s", method, f, answer)
			}
		}
		for method, answer := range answers(db.ForTeams(), f) {
			if strings.Contains(answer, "secret") || strings.Contains(answer, "cart") || strings.Contains(answer, `"c"`) {
				t.Errorf("%s with %+v shows data to a reader with no teams: %s", method, f, answer)
			}
		}
	}
	want := store.Values{Clusters: []string{"c"}, Namespaces: []string{"shop"}, Policies: []string{"pod-security"}, Teams: []string{"checkout"}}
	if got := must(db.ForTeams("checkout").Values(t.Context(), store.Filter{})); !reflect.DeepEqual(got, want) {
		t.Errorf("the team's filter values are %+v", got)
	}
	if got := must(db.Everything().Values(t.Context(), store.Filter{})).Teams; !reflect.DeepEqual(got, []string{"checkout", "secret-team"}) {
		t.Errorf("the teams are %q", got)
	}
}

func TestATeamLearnsNeitherTheNumberOfGapsNorTheSourceOfExceptions(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	result := busyScan("c")
	result.Gaps, result.Exceptions[0].Source = append(result.Gaps, finding.Gap{Subject: "pods"}), "all-teams.yaml:4"
	record(t, db, "c", time.Time{}, result, store.CommitOptions{})
	team := db.ForTeams("checkout")
	if c, e := must(team.Clusters(t.Context(), store.Filter{}))[0], must(team.Exceptions(t.Context(), store.Filter{}))[0]; c.GapCount != nil || len(c.Gaps) != 1 || e.Source != "" {
		t.Errorf("it sees %d gaps, and the source %q", len(c.Gaps), e.Source)
	}
}
