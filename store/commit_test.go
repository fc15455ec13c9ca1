package store_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func TestFindingComesBackAsItWasGiven(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	want := found("c", "cart", func(f *finding.Finding) {
		f.Pods, f.Field, f.Remediation, f.Controls = 3, "spec.hostPID", "Remove it.", []string{"cis:5.2.2"}
		f.Patch = []finding.Operation{{Op: "add", Path: "/a", Value: json.RawMessage(`9007199254740993`)}, {Op: "add", Path: "/b", Value: json.RawMessage(`null`)}}
		f.Location = &finding.Location{File: "a.yaml", Line: 7}
		f.Exception = &finding.Exception{Name: "e", Reason: "r", Owner: "o", Expires: time.Date(2999, 1, 2, 0, 0, 0, 0, time.UTC)}
	})
	recordNow(t, db, "c", want)
	if got := allFindings(t, db.Everything(), store.Filter{})[0].Finding; !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
}

// rowVersions changes whenever a row is written.
func rowVersions(t *testing.T, url string) (versions string) {
	t.Helper()
	must(0, testdb.Connect(t, url).QueryRow(t.Context(), `
		SELECT string_agg(v, ' ' ORDER BY v) FROM (
			SELECT xmin::text FROM assay.open_span UNION ALL SELECT xmin::text FROM assay.past_state UNION ALL SELECT xmin::text FROM assay.tally
			UNION ALL SELECT xmin::text FROM assay.policy UNION ALL SELECT xmin::text FROM assay.census UNION ALL SELECT xmin::text FROM assay.exception) rows (v)`).Scan(&versions))
	return versions
}

func TestOddTextIsStoredOnceAndProvedByItsTrueName(t *testing.T) {
	t.Parallel()
	var long strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&long, "é%x", i*i*7919) // so that it does not compress to fit an index
	}
	for name, odd := range map[string]string{"NUL": "a\x00b", "not UTF-8": "a\xffb", "long": long.String(), "escapes": `\u0000\ud800'"{,}`} {
		t.Run(name, func(t *testing.T) {
			url := testdb.URL(t)
			f := found("c", odd, func(f *finding.Finding) {
				f.Policy, f.Rule, f.Resource.Namespace, f.Resource.Kind, f.Team, f.Message, f.Remediation = odd, odd, odd, odd, odd, odd, odd
				f.Patch = []finding.Operation{{Op: "add", Path: odd, Value: json.RawMessage("\"\\ud800 \\u0000 \xff\"")}}
				f.Exception = &finding.Exception{Name: odd, Reason: odd, Owner: odd, Expires: time.Now().Add(day)}
			})
			result := resultOf(f)
			result.Gaps, result.Namespaces, result.Excluded = []finding.Gap{{Subject: odd, Reason: odd}}, []string{odd}, []string{odd}
			result.Policies[0].Name, result.Policies[0].Rules[0].Name = odd, odd
			record(t, testdb.Open(t, url), "c", time.Time{}, result, busyOptions())
			before := rowVersions(t, url)
			db := testdb.Open(t, url) // one that must read it all back
			record(t, db, "c", time.Time{}, result, busyOptions())
			if after := rowVersions(t, url); after != before {
				t.Errorf("an unchanged scan wrote rows: %s, then %s", before, after)
			}
			if n := len(allFindings(t, db.ForTeams(odd), store.Filter{Namespaces: []string{odd}})); n != 1 {
				t.Errorf("filters by the odd text find %d findings, want 1", n)
			}
			absent := resultOf()
			absent.Proof = func(key finding.Open) finding.CloseReason {
				if key.Key == f.Key() {
					return finding.Unproved
				}
				return finding.Deleted // as a scanner says of any name that it does not know
			}
			if receipt := record(t, testdb.Open(t, url), "c", time.Time{}, absent, busyOptions()); receipt.Open != 1 {
				t.Error("the finding closed without proof")
			}
		})
	}
}

func TestExceptionExpiresUnderAnUnchangedFindingAndInAGap(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	start := time.Now().Truncate(day).Add(-10 * day)
	excepted := func(f *finding.Finding) { f.Exception = &finding.Exception{Name: "e", Expires: start.Add(2 * day)} }
	seen, hidden := found("c", "seen", excepted), found("c", "hidden", excepted)
	inGap := resultOf(seen)
	inGap.Proof = func(finding.Open) finding.CloseReason { return finding.Unproved }
	for days, result := range []*finding.Result{resultOf(seen, hidden), inGap, inGap} {
		record(t, db, "c", start.Add(time.Duration(days)*day), result, store.CommitOptions{Prune: true})
		count := must(db.Everything().Counts(t.Context(), store.Filter{At: start.Add(time.Duration(days) * day)}, store.Overall))[0]
		if want := []int{2, 2, 0}[days]; count.Open != 2 || count.Excepted != want {
			t.Fatalf("on day %d: %+v, want 2 open and %d excepted", days, count, want)
		}
	}
}

func TestRecordOfPoliciesInForce(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	policy := func(name string, judged int, rules ...string) finding.Policy {
		p := finding.Policy{Name: name, Kind: "AuditPolicy", State: finding.Evaluated, Matched: judged}
		for _, rule := range rules {
			p.Rules = append(p.Rules, finding.Rule{Name: rule, Judged: judged, Controls: []string{"cis:1"}})
		}
		return p
	}
	start := time.Now().Truncate(day).Add(-20 * day)
	steps := []struct {
		what       string
		unread     bool
		namespaces []string
		policies   []finding.Policy
		// want gives each policy's rules and counts, the day of its definition and the day it was judged.
		want string
	}{
		{"first", false, nil, []finding.Policy{policy("a", 1, "x", "y"), policy("b", 1, "z")}, "a[] x:1 y:1 0/0, b[] z:1 0/0"},
		{"new counts alone", false, nil, []finding.Policy{policy("a", 2, "x", "y"), policy("b", 2, "z")}, "a[] x:2 y:2 0/1, b[] z:2 0/1"},
		{"a source unread", true, nil, []finding.Policy{policy("a", 3, "x")}, "a[] x:3 2/2, b[] z:0(not-evaluated) 2/2"},
		{"in a namespace", false, []string{"shop"}, []finding.Policy{policy("b", 4, "z")}, "b[shop] z:4 3/3"},
		{"none", false, nil, nil, ""},
	}
	for i, step := range steps {
		result := resultOf()
		result.Policies, result.Namespaces, result.PoliciesUnread = step.policies, step.namespaces, step.unread
		record(t, db, "c", start.Add(time.Duration(i)*day), result, store.CommitOptions{})
	}
	for i, step := range steps {
		var got []string
		for _, p := range must(db.Everything().Policies(t.Context(), store.Filter{At: start.Add(time.Duration(i) * day)})) {
			text := fmt.Sprint(p.Name, p.Namespaces)
			text = strings.Replace(text, " ", "", 1)
			for _, rule := range p.Rules {
				text += fmt.Sprintf(" %s:%d", rule.Name, rule.Judged)
				if rule.State == finding.NotEvaluated {
					text += "(not-evaluated)"
				}
			}
			got = append(got, fmt.Sprintf("%s %d/%d", text, p.Since.Sub(start)/day, p.JudgedAt.Sub(start)/day))
		}
		if strings.Join(got, ", ") != step.want {
			t.Errorf("after %q: %s\nwant %s", step.what, strings.Join(got, ", "), step.want)
		}
	}
}

func TestRecordOfExceptions(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	use := func(name string, matched int) finding.ExceptionUse {
		return finding.ExceptionUse{Exception: finding.Exception{Name: name}, Source: name + ".yaml:1", Matched: matched}
	}
	for _, step := range []struct {
		unread       finding.UnreadExceptions
		loaded, want []finding.ExceptionUse
	}{
		{finding.UnreadExceptions{}, []finding.ExceptionUse{use("a", 2), use("b", 0)}, []finding.ExceptionUse{use("a", 2), use("b", 0)}},
		{finding.UnreadExceptions{Files: []string{"b.yaml"}}, []finding.ExceptionUse{use("a", 1)}, []finding.ExceptionUse{use("a", 1), use("b", 0)}},
		{finding.UnreadExceptions{Files: []string{"a.yaml"}, Cluster: true}, nil, []finding.ExceptionUse{use("a", 1)}},
		{finding.UnreadExceptions{}, []finding.ExceptionUse{use("a", 0)}, []finding.ExceptionUse{use("a", 0)}},
	} {
		result := resultOf()
		result.Exceptions, result.UnreadExceptions = step.loaded, step.unread
		record(t, db, "c", time.Time{}, result, store.CommitOptions{})
		got := must(db.Everything().Exceptions(t.Context(), store.Filter{}))
		if !slices.EqualFunc(got, step.want, func(a store.Exception, b finding.ExceptionUse) bool { return a.ExceptionUse == b }) {
			t.Fatalf("after %+v: %+v", step, got)
		}
	}
}

func TestRetireClosesFindingsKeepsHistoryAndFreesTheName(t *testing.T) {
	t.Parallel()
	db, _ := openStore(t)
	recordNow(t, db, "prod", found("prod", "cart"))
	before := time.Now()
	if _, err := db.Retire(t.Context(), "prod", false); err == nil || len(openNames(t, db)) != 1 {
		t.Fatalf("retiring a cluster that was just scanned: %v", err)
	}
	retired := must(db.Retire(t.Context(), "prod", true))
	past := allFindings(t, db.Everything(), store.Filter{At: before, Clusters: []string{retired.Name}})
	if retired.Closed != 1 || len(openNames(t, db)) != 0 || len(past) != 1 || past[0].CloseReason != finding.OutOfScope {
		t.Fatalf("retired %+v; open %v; before %+v", retired, openNames(t, db), past)
	}
	if c := must(db.Everything().Clusters(t.Context(), store.Filter{}))[0]; !c.Retired() || c.Stale {
		t.Fatalf("the retired cluster: %+v", c)
	}
	rebuilt := must(db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "another", Name: "prod"}))
	if rebuilt.Release(); rebuilt.Cluster != "prod" {
		t.Fatalf("the rebuilt cluster is named %s", rebuilt.Cluster)
	}
	if receipt := recordNow(t, db, "prod", found("prod", "cart")); receipt.Opened != 1 {
		t.Fatalf("a scan of the retired cluster opened %d findings, want 1", receipt.Opened)
	}
}

func TestRetentionWorksInBatchesAndKeepsWhatIsOpen(t *testing.T) {
	t.Parallel()
	db, url := openStore(t)
	old := found("c", "old")
	record(t, db, "c", time.Now().Add(-50*day), resultOf(append(manyFindings("c", 0, 5100), old)...), store.CommitOptions{Prune: true})
	record(t, db, "c", time.Now().Add(-40*day), resultOf(old), store.CommitOptions{Prune: true})
	if removed := must(db.Retain(t.Context(), "c", 60*day)); removed != 0 {
		t.Fatalf("removed %d rows from within the time to keep", removed)
	}
	must(db.Retain(t.Context(), "c", 30*day))
	var spans int
	must(0, testdb.Connect(t, url).QueryRow(t.Context(), `SELECT count(*) FROM assay_v1.findings`).Scan(&spans))
	month := store.Filter{At: time.Now().Add(-30 * day)}
	if spans != 1 || len(allFindings(t, db.Everything(), month)) != 1 || len(must(db.Everything().Policies(t.Context(), month))) != 1 ||
		must(db.Everything().Clusters(t.Context(), month))[0].Status != finding.Complete {
		t.Fatalf("%d spans are left, or the first day kept has lost its finding, policy or scan", spans)
	}
	var partAnswers int
	must(0, testdb.Connect(t, url).QueryRow(t.Context(), `
		SELECT (SELECT count(*) FROM assay_v1.findings_at($1)) + (SELECT count(status) FROM assay_v1.clusters_at($1))
			+ (SELECT count(*) FROM assay_v1.time_to_fix('-infinity', $1)) + (SELECT count(*) FROM assay_v1.trend($1, $1, '1d'))`,
		time.Now().Add(-35*day)).Scan(&partAnswers))
	if partAnswers != 0 {
		t.Errorf("SQL gives %d rows about a time that is no longer kept", partAnswers)
	}
	if _, err := db.Everything().Counts(t.Context(), store.Filter{At: time.Now().Add(-45 * day)}, store.Overall); fieldOf(err) != "at" {
		t.Fatalf("asking about a time that is no longer kept: %v", err)
	}
}
