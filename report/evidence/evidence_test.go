package evidence

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

func rule(name string, judged int, controls ...string) finding.Rule {
	return finding.Rule{Name: name, Severity: finding.High, State: finding.Evaluated, Judged: judged, Controls: controls}
}

// cleanScan judges ten objects at the restricted level, and with one policy of the user's.
func cleanScan() *finding.Result {
	return &finding.Result{
		Status: finding.Complete, Objects: 10, Proof: func(finding.Open) finding.CloseReason { return finding.Fixed },
		Policies: []finding.Policy{
			{Name: "pod-security", Kind: "PodSecurity", State: finding.Evaluated, Matched: 10, Rules: []finding.Rule{
				rule("privileged", 10, "pod-security:baseline/privileged", "cis:5.2.2"),
				rule("seccompProfile_restricted", 10, "pod-security:restricted/seccompProfile_restricted", "cis:5.6.2"),
			}},
			{Name: "house", Kind: "AuditPolicy", State: finding.Evaluated, Matched: 4, Rules: []finding.Rule{
				rule("default-namespace", 4, "cis:5.6.4", "CIS:5.6.4", "cis:9.9", "iso:6.10", "iso:6.2", "cis:5.6.1", "cis:5.3.1"),
			}},
		},
	}
}

func breach(r *finding.Result, ruleName, name string) *finding.Finding {
	f := &finding.Finding{
		Policy: "pod-security", PolicyKind: "PodSecurity", Rule: ruleName, Result: finding.Fail, Severity: finding.High, Message: "breaks " + ruleName,
		Resource: finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name}, Team: "checkout",
	}
	f.Fingerprint = f.Key().Fingerprint("uid")
	for _, broken := range r.Policies[0].Rules {
		if strings.HasPrefix(ruleName, broken.Name) {
			f.Controls = broken.Controls
		}
	}
	r.Findings = append(r.Findings, f)
	return f
}

func record(t *testing.T, db *store.Store, cluster string, at time.Time, result *finding.Result) {
	t.Helper()
	lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: at, Wait: true})
	if err != nil {
		t.Fatal(err)
	}
	defer lease.Release()
	if _, err := lease.Commit(t.Context(), result, store.CommitOptions{Prune: true}); err != nil {
		t.Fatal(err)
	}
}

func collect(t *testing.T, db *store.Store, framework string, f store.Filter) *Report {
	t.Helper()
	return ask(t, db, Request{Framework: framework, Filter: f})
}

func shipped(t *testing.T, files ...string) Library {
	t.Helper()
	library, err := Load(files...)
	if err != nil {
		t.Fatal(err)
	}
	return library
}

func ask(t *testing.T, db *store.Store, request Request, files ...string) *Report {
	t.Helper()
	r, err := shipped(t, files...).Collect(t.Context(), db.Everything(), request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func controlOf(t *testing.T, db *store.Store, name string, f store.Filter) *Control {
	t.Helper()
	framework, id := splitControl(name)
	return controlIn(collect(t, db, framework, f), id)
}

func written(t *testing.T, r *Report, name string) string {
	t.Helper()
	format, _ := ParseFormat(name)
	var out bytes.Buffer
	if err := format.Write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func controlIn(r *Report, id string) *Control {
	controls := r.Clusters[0].Controls
	return controls[slices.IndexFunc(controls, func(c *Control) bool { return c.ID == id })]
}

func TestAControlPassesOnlyWithProof(t *testing.T) {
	db, anHourAgo := testdb.Open(t, testdb.URL(t)), time.Now().Add(-time.Hour)
	const baselineSeccomp = "pod-security:baseline/seccompProfile_baseline"
	atBaseline := func(r *finding.Result, objects int) {
		r.Policies[0].Rules[1].Judged -= objects
		r.Policies[0].Rules = append(r.Policies[0].Rules, rule("seccompProfile_baseline", objects, baselineSeccomp, "cis:5.6.2"))
	}
	except := func(r *finding.Result, expires time.Time) {
		breach(r, "privileged", "agent").Exception = &finding.Exception{Name: "agents", Reason: "needs the host", Expires: expires}
	}
	for name, test := range map[string]struct {
		change  func(*finding.Result)
		control string
		status  Status
		reason  string
	}{
		"clean":              {func(*finding.Result) {}, "cis:5.2.2", Passed, ""},
		"user policy":        {func(*finding.Result) {}, "cis:5.6.4", Passed, ""},
		"a part in reach":    {func(*finding.Result) {}, "cis:5.6.1", PartlyCovered, "only a part"},
		"named all the same": {func(*finding.Result) {}, "cis:5.3.1", PartlyCovered, "only a part"},
		"no rule":            {func(*finding.Result) {}, "cis:5.1.1", NotCovered, "No rule in force"},
		"out of reach":       {func(*finding.Result) {}, "cis:2", NotCovered, "cannot be checked"},
		"finding":            {func(r *finding.Result) { breach(r, "privileged", "cart") }, "cis:5.2.2", Failed, ""},
		"other finding":      {func(r *finding.Result) { breach(r, "privileged", "cart") }, "cis:5.6.2", Passed, ""},
		"error":              {func(r *finding.Result) { breach(r, "privileged", "cart").Result = finding.Error }, "cis:5.2.2", NotCovered, "could not be evaluated on 1 object"},
		"policy's error":     {func(r *finding.Result) { breach(r, policy.WholePolicy, "cart").Result = finding.Error }, "cis:5.2.2", NotCovered, "could not be evaluated on 1 object"},
		"instance":           {func(r *finding.Result) { breach(r, "privileged", "cart").Instance = "app" }, "cis:5.2.2", Failed, ""},
		"excepted":           {func(r *finding.Result) { except(r, time.Time{}) }, "cis:5.2.2", Excepted, ""},
		"expired since":      {func(r *finding.Result) { except(r, anHourAgo.Add(time.Minute)) }, "cis:5.2.2", Failed, ""},
		"gap":                {func(r *finding.Result) { r.Policies[0].Partial = true }, "cis:5.2.2", NotCovered, "A gap"},
		"gap elsewhere":      {func(r *finding.Result) { r.Policies[1].Partial = true }, "cis:5.2.2", Passed, ""},
		"finding and gap":    {func(r *finding.Result) { r.Policies[0].Partial = breach(r, "privileged", "cart") != nil }, "cis:5.2.2", Failed, "A gap"},
		"some namespaces":    {func(r *finding.Result) { r.Namespaces = []string{"shop"} }, "cis:5.2.2", NotCovered, "only in shop"},
		"unsupported":        {func(r *finding.Result) { r.Policies[1].Rules[0].State = finding.Unsupported }, "cis:5.6.4", NotCovered, "was not evaluated"},
		"nothing judged":     {func(r *finding.Result) { r.Policies[1].Rules[0].Judged = 0 }, "cis:5.6.4", NotCovered, "judged no object"},
		"too low a level":    {func(r *finding.Result) { atBaseline(r, 3) }, "cis:5.6.2", NotCovered, "only 7 of 10 objects"},
		"levels add up":      {func(r *finding.Result) { atBaseline(r, 3) }, baselineSeccomp, Passed, ""},
		"stricter passes":    {func(*finding.Result) {}, baselineSeccomp, Passed, ""},
		"only the stricter":  {func(r *finding.Result) { breach(r, "seccompProfile_restricted", "cart") }, baselineSeccomp, Passed, ""},
		"both levels": {func(r *finding.Result) {
			breach(r, "seccompProfile_restricted", "cart").Controls = []string{baselineSeccomp}
		}, baselineSeccomp, Failed, ""},
	} {
		result := cleanScan()
		test.change(result)
		record(t, db, name, anHourAgo, result)
		got := controlOf(t, db, test.control, store.Filter{Clusters: []string{name}})
		if reasons := strings.Join(got.Uncovered, " "); got.Status != test.status || !strings.Contains(reasons, test.reason) || test.reason == "" && reasons != "" {
			t.Errorf("%s: %s is %s, because %q", name, test.control, got.Status, reasons)
		}
	}
}

func TestEvidenceRestsOnTheScanAndRulesOfItsTime(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	day := func(n int) time.Time { return time.Now().Truncate(time.Hour).AddDate(0, 0, n-40) }
	without, broken := cleanScan(), cleanScan()
	without.Policies = without.Policies[1:]
	breach(broken, "privileged", "cart")
	for i, result := range []*finding.Result{without, broken, cleanScan()} {
		record(t, db, "prod", day(i+1), result)
	}
	for n, want := range map[int]Status{0: NotCovered, 1: NotCovered, 2: Failed, 3: Passed, 30: NotCovered} {
		if got := controlOf(t, db, "cis:5.2.2", store.Filter{Clusters: []string{"prod"}, At: day(n).Add(time.Hour)}); got.Status != want {
			t.Errorf("day %d: %s %q, want %s", n, got.Status, got.Uncovered, want)
		}
	}
	if got := controlOf(t, db, "cis:5.2.2", store.Filter{At: day(2), Severities: []finding.Severity{finding.Low}}); got.Status != Failed || got.Failed != 1 || len(got.Findings) != 0 {
		t.Errorf("a filter changed more than the list: %+v", got)
	}
	if _, err := shipped(t).Collect(t.Context(), db.Everything(), Request{Framework: "cis", Filter: store.Filter{At: day(0)}}); err == nil {
		t.Error("there is evidence from before the first scan")
	}
}

func TestPoliciesMayNameTheirOwnControls(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	record(t, db, "prod", time.Now().Add(-time.Hour), cleanScan())
	if own := collect(t, db, "ISO", store.Filter{}).Clusters[0].Controls; len(own) != 2 || own[0].ID != "6.2" || own[1].Status != Passed {
		t.Errorf("iso has %+v", own)
	}
	if extra := controlOf(t, db, "cis:9.9", store.Filter{}); extra.Section != "Named by policies" {
		t.Errorf("cis:9.9 is %+v", extra)
	}
	_, err := shipped(t).Collect(t.Context(), db.Everything(), Request{Framework: "../pci"})
	if err == nil || !strings.Contains(err.Error(), "cis, iso, nsa, pci, pod-security, soc2") {
		t.Errorf("error = %v", err)
	}
}

func TestFormatsSayWhoExceptedWhatAndUntilWhen(t *testing.T) {
	db, result := testdb.Open(t, testdb.URL(t)), cleanScan()
	breach(result, "privileged", "agent").Exception = &finding.Exception{Name: "agents", Reason: "needs the host", Owner: "platform", Expires: time.Date(2099, 6, 30, 0, 0, 0, 0, time.UTC)}
	breach(result, "privileged", "cart").Message = "=1+1 <b>bold</b> \x1b[2J\u202e"
	record(t, db, "prod", time.Now().Add(-time.Hour), result)
	output := map[string]string{}
	for _, name := range FormatNames() {
		output[name] = written(t, collect(t, db, "cis", store.Filter{}), name)
		for _, want := range []string{"needs the host", "platform", "2099-06-30", "cart", "privileged", "No rule in force"} {
			if name != "table" && !strings.Contains(output[name], want) || strings.ContainsAny(output[name], "\x1b\u202e") {
				t.Errorf("%s lacks %q, or has an escape", name, want)
			}
		}
	}
	if !json.Valid([]byte(output["json"])) || strings.Contains(output["json"], "null") || strings.Contains(output["html"], "<b>bold") {
		t.Error("the JSON is broken, or the HTML lets markup through")
	}
	if !strings.Contains(output["table"], "1 failed, 33 not covered, 2 partly covered, 0 excepted, 3 passed.") {
		t.Error(output["table"])
	}
	rows, err := csv.NewReader(strings.NewReader(output["csv"])).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range rows {
		if cell := func(name string) string { return row[slices.Index(rows[0], name)] }; cell("control") == "5.2.2" {
			got = append(got, strings.Join([]string{cell("row"), cell("status"), cell("judged"), cell("failed"), cell("exception_owner"), cell("message")}, "|"))
		}
	}
	want := []string{"control|failed||1||", "check|failed|10|1||", "finding|failed|||platform|breaks privileged", `finding|failed||||'=1+1 <b>bold</b> \x1b[2J\u202e`}
	if !slices.Equal(got, want) {
		t.Errorf("rows = %q", got)
	}
}

func TestAnErrorOfAWholePolicyCountsOnceForAControl(t *testing.T) {
	db, result := testdb.Open(t, testdb.URL(t)), cleanScan()
	result.Policies[0].Rules = append(result.Policies[0].Rules, rule("another", 10, "cis:5.2.2"))
	breach(result, policy.WholePolicy, "cart").Result = finding.Error
	record(t, db, "prod", time.Time{}, result)
	if got := controlOf(t, db, "cis:5.2.2", store.Filter{}); got.Errors != 1 || len(got.Findings) != 1 || got.Checks[1].Errors != 1 {
		t.Errorf("the control is %+v", got)
	}
}

func TestControlsOfAPolicyThatBecameInvalidAreNotCovered(t *testing.T) {
	db := testdb.Open(t, testdb.URL(t))
	valid, invalid := cleanScan(), cleanScan()
	valid.Policies[1].Rules[0].Controls = []string{"cis:5.2.2"}
	invalid.Policies[1] = finding.Policy{Name: "house", Kind: "AuditPolicy", State: finding.Invalid, Reason: "a typo"}
	for i, result := range []*finding.Result{valid, invalid, invalid, cleanScan()} {
		record(t, db, "prod", time.Time{}, result)
		got := controlOf(t, db, "cis:5.2.2", store.Filter{})
		if (got.Status == Passed) == (result == invalid) || result == invalid && !strings.Contains(got.Uncovered[0], "a typo") {
			t.Errorf("scan %d: %s, because %q", i, got.Status, got.Uncovered)
		}
	}
}

func TestAFindingFailsTheControlsThatItBrokeAtTheTime(t *testing.T) {
	url, start := testdb.URL(t), time.Now().Add(-5*time.Hour)
	db, broken := testdb.Open(t, url), []string{"cis:5.2.3", "cis:5.2.5", "cis:5.2.3"}
	for i, control := range broken {
		result := cleanScan()
		result.Policies[0].Rules = append(result.Policies[0].Rules, rule("hostNamespaces", 10, "cis:5.2.3", "cis:5.2.5"))
		breach(result, "hostNamespaces", "agent").Controls = []string{control}
		if i == 2 { // A new process has to read what is open.
			db = testdb.Open(t, url)
		}
		record(t, db, "prod", start.Add(time.Duration(i)*time.Hour), result)
	}
	for i := range broken {
		for _, control := range broken[:2] {
			want := map[bool]Status{true: Failed, false: Passed}[control == broken[i]]
			if got := controlOf(t, db, control, store.Filter{At: start.Add(time.Duration(i)*time.Hour + time.Minute)}); got.Status != want {
				t.Errorf("after scan %d, %s is %s", i, control, got.Status)
			}
		}
	}
}
