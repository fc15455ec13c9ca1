//go:build unix

package main

import (
	"encoding/csv"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// historyCase is a command line, and what it must and must not write to stdout or stderr.
type historyCase struct {
	args      string
	code      int
	has, lack []string
}

// check compares with runs of spaces made single, so that the width of columns does not matter.
func (c historyCase) check(t *testing.T, more ...string) (stdout string) {
	t.Helper()
	var out, errs strings.Builder
	code := run(t.Context(), append(strings.Fields(c.args), more...), strings.NewReader(""), &out, &errs)
	all := strings.Join(strings.Fields(out.String()+errs.String()), " ")
	if code != c.code {
		t.Errorf("assay %s exits with %d, want %d: %s", c.args, code, c.code, all)
	}
	for _, text := range c.has {
		if !strings.Contains(all, text) {
			t.Errorf("assay %s lacks %q: %s", c.args, text, all)
		}
	}
	for _, text := range append(c.lack, "\x1b", "\u202e") {
		if strings.Contains(all, text) {
			t.Errorf("assay %s has %q: %s", c.args, text, all)
		}
	}
	return out.String()
}

// recordJune records a few scans of June 2020, and returns the fingerprint of the finding on cart.
func recordJune(t *testing.T, url string) string {
	t.Helper()
	db := testdb.Open(t, url)
	on := func(name, team string, severity finding.Severity) *finding.Finding {
		f := &finding.Finding{
			Policy: "pss", Rule: "privileged", Result: finding.Fail, Severity: severity, Team: team, Message: "=bad\x1b[2J\u202e",
			Resource: finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name},
		}
		f.Fingerprint = f.Key().Fingerprint("prod")
		return f
	}
	cart, web, accepted := on("cart", "checkout", finding.Critical), on("web", "", finding.Low), on("cart", "checkout", finding.High)
	accepted.Exception = &finding.Exception{Name: "vendor", Reason: "no fix\x1b\u202e yet", Expires: time.Date(2020, 6, 25, 0, 0, 0, 0, time.UTC)}
	for _, scan := range []struct {
		date     int
		findings []*finding.Finding
	}{{1, []*finding.Finding{cart, web}}, {3, []*finding.Finding{web}}, {10, []*finding.Finding{cart, web}}, {20, []*finding.Finding{accepted, web}}, {30, []*finding.Finding{accepted, web}}} {
		lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "prod", Name: "prod", Backdate: time.Date(2020, 6, scan.date, 9, 0, 0, 0, time.UTC)})
		if err == nil {
			_, err = lease.Commit(t.Context(), &finding.Result{
				Status: finding.Complete, Findings: scan.findings, Namespaces: []string{"shop"},
				Policies:   []finding.Policy{{Name: "pss", State: finding.Evaluated}},
				Exceptions: []finding.ExceptionUse{{Exception: *accepted.Exception, Matched: 1}},
				Proof:      func(finding.Open) finding.CloseReason { return finding.Fixed },
			}, store.CommitOptions{Prune: true})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return cart.Fingerprint
}

func TestHistoryCommands(t *testing.T) {
	url := testdb.URL(t)
	cart, reader := recordJune(t, url), testdb.Reader(t, url)
	type texts = []string
	for _, c := range []historyCase{
		{"findings --at 2020-06-01", 0, texts{"CRITICAL", "shop/cart", "shop/web", "Complete"}, nil},
		{"findings --at 2020-06-03", 0, texts{"shop/web"}, texts{"shop/cart"}},
		{"findings --at 2020-05-01", 0, texts{"none is on record", "Partial"}, texts{"shop/"}},
		{"findings --severity high+", 0, texts{"shop/cart", "Partial"}, texts{"shop/web"}},
		{"findings --team=", 0, texts{"shop/web"}, texts{"shop/cart"}},
		{"findings --at 2020-06-20 --excepted", 0, texts{"vendor", "shop/cart"}, texts{"shop/web"}},
		{"findings --at 2020-06-19 --overdue", 0, texts{"shop/cart"}, texts{"shop/web"}},
		{"findings --at 2020-06-01 --policy psp", 0, texts{"no policy of this name", "Partial"}, nil},
		{"findings --at 2020-06-01 -n billing", 0, texts{"limited to other namespaces", "Partial"}, nil},
		{"findings --at 2020-06-10 -o json", 0, texts{`"cluster":"prod","openedAt":"2020-06-10T09:00:00Z"`}, nil},
		{"trend --since 2020-06-01 --at 2020-06-10 -o csv", 0, texts{"2020-06-04T00:00:00Z,critical,0,0,0,1"}, texts{"missing"}},
		{"trend --by team", 0, texts{"checkout 1 0", "(none) 1 0", "Findings may be missing", "prod (silent): scan: none since 2020-06-30 09:00 UTC, and the next is long overdue"}, nil},
		{"trend --at 2020-05-01", 0, texts{"No scan is on record", "scan: none is on record"}, nil},
		{"diff --since 2020-06-02", 0, texts{"0 opened, 1 came back, 1 closed", cart[:8] + " 06-03 09:00 Deployment shop/cart (fixed)"}, nil},
		{"diff --since 2020-06-01 --at 2020-06-01", 0, texts{"2 opened, 0 came back, 0 closed", "(closed since)"}, nil},
		{"diff --since 2020-06-01", 0, texts{"shop/cart (fixed) team checkout", "TEAM OPENED CAME BACK GAINED ITEMS FIXED CLOSED OTHERWISE checkout 1 1 0 1 0 (none) 1 0 0 0 0"}, nil},
		{"diff --since 2020-06-01 -o markdown --public-url https://assay.example.com/", 0, texts{
			"| checkout | 1 | 1 | 0 | 1 | 0 |", "### No team", "[`Deployment shop/cart`](https://assay.example.com/findings/" + cart + ")", "**Partial", "long overdue",
		}, nil},
		{"diff --since 7d -o html", 2, texts{"table, markdown, json or csv"}, nil},
		{"timeline " + cart[:8], 0, texts{
			"06-03 09:00 UTC closed fixed, after 2d", "06-10 09:00 UTC reopened critical, team checkout",
			"changed severity from critical to high, excepted by vendor", "06-25 00:00 UTC changed exception vendor expired", "overdue since 2020-07-10",
		}, nil},
		{"timeline deployment/web -n shop", 0, texts{"opened low"}, texts{"cart"}},
		{"time-to-fix --at 2020-06-30", 0, texts{"critical 1 2d 2d 0 - - 0", "low 0 - - 1 29d 29d 0"}, nil},
		{"exceptions --review --at 2020-06-20", 0, texts{"vendor prod expiring 2020-06-25 1"}, nil},
		{"exceptions --review --at 2020-06-01", 0, nil, texts{"vendor"}},
		{"coverage --at 2020-06-30", 0, texts{"prod complete 14h ago"}, nil},
		{"coverage", 3, texts{"prod silent", "scan: none since 2020-06-30 09:00 UTC, and the next is long overdue"}, nil},
		{"cluster list", 0, texts{"prod silent"}, nil},
		{"deadlines", 0, texts{"critical 7d", "info none"}, nil},

		{"findings --cluster dev", 2, texts{`--cluster: no active cluster is named "dev"`}, nil},
		{"findings --at 30.6.2020", 2, texts{"--at:", "is not a time"}, nil},
		{"findings --severity grave", 2, texts{"--severity:"}, nil},
		{"trend --by name", 2, texts{"--by:"}, nil},
		{"trend -o sarif", 2, texts{"table, json or csv"}, nil},
		{"diff", 2, texts{"--since"}, nil},
		{"diff --since 2020-07-01 --at 2020-06-01", 2, texts{"--since: the period starts after its end"}, nil},
		{"timeline pod/none", 2, texts{"no finding is on record"}, nil},
		{"deadlines high", 2, texts{"like high=30d"}, nil},
		{"deadlines high=1d", 2, texts{"needs the login that owns"}, nil},
		{"cluster retire prod", 2, texts{"needs the login that owns"}, nil},
		{"cluster trim prod --retention 1h", 2, texts{"--retention: history is kept in whole days"}, nil},
		{"cluster trim prod", 2, texts{"needs the login that owns"}, nil},
	} {
		c.check(t, "--database-url", reader)
	}
	for _, args := range []string{"trend", "diff --since 2020-01-01", "timeline " + cart, "time-to-fix", "exceptions", "coverage --at 2020-06-30", "cluster list", "deadlines"} {
		if out := (historyCase{args: args + " -o json"}).check(t, "--database-url", reader); !json.Valid([]byte(out)) {
			t.Errorf("assay %s writes no JSON: %s", args, out)
		}
		out := historyCase{args: args + " -o csv", lack: texts{",=bad"}}.check(t, "--database-url", reader)
		if rows, err := csv.NewReader(strings.NewReader(out)).ReadAll(); err != nil || len(rows) < 2 {
			t.Errorf("assay %s writes %d rows of CSV, %v", args, len(rows), err)
		}
	}
	for _, c := range []historyCase{
		{"deadlines high=36h low=none", 0, texts{"high 36h", "low none"}, nil},
		{"cluster retire prod", 0, texts{"Closed 2 findings", "prod-retired-1"}, nil},
		{"findings", 0, texts{"Partial"}, texts{"shop/"}},
		{"cluster trim prod-retired-1 --retention 30d", 0, texts{"Removed"}, texts{"Removed 0"}},
		{"findings --at 2020-06-01", 2, texts{"is kept only from"}, nil},
	} {
		c.check(t, "--database-url", url)
	}
}

func TestHistoryInADataFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	type texts = []string
	for _, c := range []historyCase{
		{"findings", 2, texts{"no history has been recorded", "assay serve"}, nil},
		{"migrate", 0, texts{"The schema is at version"}, nil},
		{"coverage", 3, texts{"No scan is on record"}, nil},
		{"login scanner edge", 2, texts{"name of its cluster"}, nil},
		{"login scanner edge --cluster edge", 0, texts{"is ready"}, nil},
		{"login reader edge", 2, texts{"exists"}, nil},
		{"login reader nobody --existing", 2, texts{"there is no role nobody"}, nil},
		{"cluster list", 0, texts{"edge unscanned never"}, nil},
	} {
		c.check(t, "--data-dir", dir)
	}
}
