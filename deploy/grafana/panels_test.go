package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
	"github.com/kubeassay/assay/store"
)

const day = 24 * time.Hour

// june is a midnight in June 2020; later days roll over into July.
func june(date int) time.Time { return time.Date(2020, 6, date, 0, 0, 0, 0, time.UTC) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connectAsReader(t testing.TB, url string) *pgx.Conn {
	conn := testdb.Connect(t, testdb.Reader(t, url))
	_, err := conn.Exec(t.Context(), `SET timezone = 'UTC'`)
	check(t, err)
	return conn
}

// smallHistory is few enough findings to work every panel out in one's head.
func smallHistory(t *testing.T) (url, cartFingerprint string) {
	url = testdb.URL(t)
	db := testdb.Open(t, url)
	found := func(cluster, namespace, name, policy, team string, severity finding.Severity) *finding.Finding {
		f := &finding.Finding{
			Policy: policy, Rule: "r", Result: finding.Fail, Severity: severity, Team: team, Message: `"` + name + `"`, Remediation: "mend",
			Resource: finding.Resource{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: name},
		}
		f.Fingerprint = f.Key().Fingerprint(cluster)
		return f
	}
	cart, web := found("east", "shop", "cart", "pss", "o'neil", finding.Critical), found("east", "shop", "web", "pss", "o'neil", finding.High)
	role, agent := found("east", "", "role", "rbac", "", finding.Medium), found("west", "ops", "agent", "pss", "ops", finding.High)
	role.Result, agent.Exception = finding.Error, &finding.Exception{Name: "agents", Reason: "needed", Owner: "ops", Expires: june(20)}
	lease := func(cluster string, date int) *store.Lease {
		lease, err := db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: june(date)})
		check(t, err)
		return lease
	}
	commit := func(cluster string, date int, result finding.Result) {
		result.Proof = func(finding.Open) finding.CloseReason { return finding.Fixed }
		options := store.CommitOptions{Prune: true}
		if cluster == "east" { // Each of its pods runs an image of the same name.
			contents := &stored.Contents{Catalog: stored.Catalog{ImageGaps: result.Gaps}}
			for _, f := range result.Findings {
				contents.Images = append(contents.Images, stored.Image{Image: f.Resource.Name + ":1", Resource: f.Resource, Container: "c", Team: f.Team})
			}
			options.Contents = scantest.Ready(contents)
		}
		_, err := lease(cluster, date).Commit(t.Context(), &result, options)
		check(t, err)
	}
	commit("east", 1, finding.Result{Status: finding.Complete, Findings: []*finding.Finding{cart, web}})
	commit("west", 2, finding.Result{
		Status: finding.Complete, Findings: []*finding.Finding{agent}, Exceptions: []finding.ExceptionUse{{Exception: *agent.Exception, Matched: 1}},
	})
	commit("east", 3, finding.Result{Status: finding.Complete, Findings: []*finding.Finding{cart}})
	check(t, lease("east", 9).Fail(t.Context(), "down"))
	commit("east", 10, finding.Result{
		Status: finding.Partial, Findings: []*finding.Finding{cart, role}, Gaps: []finding.Gap{{Subject: "jobs", Reason: "forbidden"}},
		Policies: []finding.Policy{{Name: "pss", State: finding.Evaluated, Partial: true}, {Name: "rbac", State: finding.Evaluated}},
	})
	commit("east", 15, finding.Result{Status: finding.Complete, Findings: []*finding.Finding{role}}) // after the time range
	return url, cart.Fingerprint
}

func TestEveryQueryGivesTheRightValues(t *testing.T) {
	url, cart := smallHistory(t)
	conn, sql := connectAsReader(t, url), queries(t)
	all := map[string]string{
		"overview/Open":    "1 0 1 0 0 1",
		"overview/Overdue": "1",

		"overview/Configuration and vulnerabilities": "configuration 1 0 2 1",
		"vulnerabilities/Open":                       "0 0 0 0", "vulnerabilities/Workloads": "0 0", "vulnerabilities/Open over time": "",
		"vulnerabilities/Advisories": "", "vulnerabilities/Worst images": "", "vulnerabilities/Without a current report": "",

		"overview/Fix first":         "critical east shop Pod/cart - - - 1 pss/r o'neil " + cart + "; medium east (none) Pod/role - - - 1 rbac/r (none) *",
		"overview/Open over time":    "2020-06-01 00 1 1 0 0 0; 2020-06-08 00 1 0 0 0 0; 2020-06-11 00 1 0 1 0 0",
		"overview/Opened and closed": "2020-06-01 00 2 0; 2020-06-08 00 1 1; 2020-06-11 00 1 0",
		"overview/Time to fix":       "critical 0 - - 1 864000 864000 1; high 1 172800 172800 0 - - 0; medium 0 - - 1 86400 86400 0",
		"overview/Worst policies":    "pss 1 0 1; rbac 0 0 1",
		"overview/Worst namespaces":  "shop 1 0 1; (none) 0 0 1",
		"overview/Worst teams":       "o'neil 1 0 1; (none) 0 0 1",
		"findings/Matching":          "3 1 1",
		"findings/Findings": `critical east shop Pod/cart pss r "cart" o'neil 864000 overdue - - mend ` + cart +
			`; high west ops Pod/agent pss r "agent" ops 777600 excepted - - mend *; medium east (none) Pod/role rbac r "role" (none) 86400 error - - mend *`,
		"findings/Life of the chosen finding": "",
		"images/Matching":                     "3 3 1",
		"images/Images not on record":         "east jobs: forbidden; west its scans store no objects",
		"images/Images": "cart:1  east shop Pod/cart c o'neil 2020-06-01 00 2020-06-10 00 f - - -; role:1  east  Pod/role c (none) 2020-06-10 00 2020-06-15 00 t - - -; " +
			"web:1  east shop Pod/web c o'neil 2020-06-01 00 2020-06-01 00 f - - -",
		"coverage/Oldest last scan":                  "777600",
		"coverage/Clusters":                          "west silent 777600 777600 0 0  -; east partial 86400 691200 1 0  -",
		"coverage/Gaps":                              "east jobs forbidden",
		"coverage/Failed scans":                      "east 2020-06-09 00 1 down",
		"coverage/Rules that could not be evaluated": `east rbac r 1 "role"`,
		"coverage/Exceptions to review":              "west agents expiring 2020-06-20 00 1 ops needed",
		"coverage/Policies not applied in full":      "east pss partial ",
	}
	for _, board := range []string{"overview/", "findings/", "vulnerabilities/", "images/", "coverage/"} {
		for name, want := range map[string]string{
			"Clusters not fully checked": "2", "$cluster": "east; west", "$severity": "critical; high; medium; low; info",
			"$namespace": "(none); ops", "$policy": "pss; rbac", "$team": "(none); ops", "$category": "configuration; vulnerabilities",
		} {
			all[board+name] = want
		}
	}
	if !slices.Equal(slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(sql))) {
		t.Fatalf("the test has values for\n%q\nand the dashboards have\n%q", slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(sql)))
	}
	for name, test := range map[string]struct {
		values map[string][]string
		to     time.Time
		want   map[string]string
	}{
		"All": {nil, june(11), all},
		"several values": {map[string][]string{"cluster": {"east", "west"}, "namespace": {"(none)", "ops"}, "severity": {"high", "medium"}, "policy": {"pss", "rbac"}}, june(11), map[string]string{
			"overview/Open": "0 0 1 0 0 1", "overview/Overdue": "0", "overview/Worst teams": "(none) 0 0 1", "findings/Matching": "2 0 1",
			"overview/Opened and closed": "2020-06-01 00 0 0; 2020-06-08 00 1 0; 2020-06-11 00 1 0",
			"overview/Time to fix":       "medium 0 - - 1 86400 86400 0",
		}},
		"one cluster": {map[string][]string{"cluster": {"west"}}, june(11), map[string]string{
			"overview/Open": "0 0 0 0 0 1", "overview/Opened and closed": "2020-06-08 00 1 0; 2020-06-11 00 0 0", "overview/$team": "ops",
			"coverage/Gaps": "", "coverage/Failed scans": "", "coverage/Clusters not fully checked": "1",
		}},
		"a quote": {map[string][]string{"team": {"o'neil"}, "search": {`"CART"`}, "fingerprint": {cart}}, june(11), map[string]string{
			"overview/Open": "1 0 0 0 0 0", "findings/Matching": "1 1 0",
			"overview/Open over time":             "2020-06-01 00 1 1 0 0 0; 2020-06-08 00 1 0 0 0 0; 2020-06-11 00 1 0 0 0 0",
			"findings/Life of the chosen finding": `east 2020-06-01 00 2020-06-15 00 fixed critical o'neil - - "cart"`,
		}},
		"none": {map[string][]string{"cluster": {}, "namespace": {}, "policy": {}, "severity": {}, "team": {}}, june(11), map[string]string{
			"overview/Open": "0 0 0 0 0 0", "overview/Clusters not fully checked": "-", "overview/Open over time": "", "findings/Findings": "", "coverage/Clusters": "",
		}},
		"all is well":           {nil, june(3), map[string]string{"overview/Clusters not fully checked": "0", "overview/Overdue": "0"}},
		"a scan has failed":     {nil, june(9), map[string]string{"coverage/Clusters": "west silent 604800 604800 0 0  -; east failing 518400 518400 0 0  down"}},
		"before the first scan": {nil, june(0), map[string]string{"overview/Clusters not fully checked": "2", "overview/Open over time": ""}},
	} {
		s := session{from: june(-10), to: test.to, interval: "7d", values: test.values}
		for panel, query := range sql {
			got := s.run(t, conn, query)
			if want, known := test.want[panel]; known && !like(got, want) {
				t.Errorf("%s, %s:\n got %s\nwant %s", name, panel, got, want)
			}
		}
	}
}

// like compares two answers, where a word * in the second stands for any.
func like(got, want string) bool {
	return slices.EqualFunc(strings.Split(got, " "), strings.Split(want, " "), func(a, b string) bool { return a == b || strings.HasPrefix(b, "*") })
}

func TestPanelsAgreeWithTheQueryLayerOnALongerHistory(t *testing.T) {
	url := testdb.Seeded(t, seed.Sample())
	conn, sql := connectAsReader(t, url), queries(t)
	s := session{from: time.Now().Add(-30 * day), to: time.Now().Add(-3 * day), interval: "15m", values: map[string][]string{"team": {"checkout", "(none)"}}}
	counts, err := testdb.Open(t, url).Everything().Counts(t.Context(), store.Filter{Teams: []string{"checkout", ""}, At: s.to}, store.Overall)
	check(t, err)
	c := counts[0]
	severities := fmt.Sprint(c.BySeverity["critical"], c.BySeverity["high"], c.BySeverity["medium"], c.BySeverity["low"], c.BySeverity["info"])
	for panel, ending := range map[string]string{
		"overview/Open": fmt.Sprint(severities, " ", c.Excepted), "overview/Open over time": severities,
		"findings/Matching": fmt.Sprint(c.Open, c.Overdue, c.Excepted),
	} {
		if got := s.run(t, conn, sql[panel]); c.Open == 0 || !strings.HasSuffix(" "+got, " "+ending) {
			t.Errorf("%s ends with %q, want %q", panel, got[max(0, len(got)-60):], ending)
		}
	}
}

func TestEveryQueryGivesTheSameOnAHotStandby(t *testing.T) {
	primaryURL, standbyURL := testdb.Standby(t, seed.Sample())
	primary, standby := testdb.Connect(t, primaryURL), testdb.Connect(t, standbyURL)
	s := session{from: time.Now().Add(-30 * day), to: time.Now(), interval: "10m"}
	for panel, sql := range queries(t) {
		if got, want := s.run(t, standby, sql), s.run(t, primary, sql); got != want {
			t.Errorf("%s:\n got %s\nwant %s", panel, got, want)
		}
	}
}

// BenchmarkPanels runs every query.
func BenchmarkPanels(b *testing.B) { testdb.EachFleet(b, benchmarkPanels) }

func benchmarkPanels(b *testing.B, url string) {
	conn, sql, now := connectAsReader(b, url), queries(b), time.Now()
	for name, s := range map[string]session{
		"month":           {now.Add(-30 * day), now, "2h", nil},
		"year":            {now.Add(-365 * day), now, "1d", nil},
		"year-one-team":   {now.Add(-365 * day), now, "1d", map[string][]string{"team": {"checkout"}}},
		"first-half-year": {now.Add(-365 * day), now.Add(-180 * day), "12h", map[string][]string{"search": {"zebra"}}},
	} {
		for _, panel := range slices.Sorted(maps.Keys(sql)) {
			if strings.Contains(panel, "$") && !strings.HasPrefix(panel, "overview") {
				continue
			}
			b.Run(name+"/"+panel, func(b *testing.B) {
				s.run(b, conn, sql[panel]) // The first run warms the database's cache.
				for b.Loop() {
					s.run(b, conn, sql[panel])
				}
			})
		}
	}
}
