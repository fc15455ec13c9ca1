package notify_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/notify"
)

const tableSink = "sinks: [{name: teams, type: webhook, teamURLs: {env: TABLE}, url: {file: url}, secret: {file: key}}]"

func TestOneSinkServesEveryTeamAtItsOwnAddress(t *testing.T) {
	heard := map[string]string{} // Flush and Test send one at a time.
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m notify.Message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || r.URL.Path == "/dead" {
			http.NotFound(w, r)
			return
		}
		if m.Team != nil {
			heard[r.URL.Path] += *m.Team + ":"
		}
		for _, news := range m.Findings {
			for _, f := range news.Worst {
				heard[r.URL.Path] += " " + f.Resource.Name
			}
		}
		heard[r.URL.Path] += strings.Repeat(" gap", m.NewGapCount)
	}))
	defer receiver.Close()
	result := &finding.Result{Status: finding.Partial, Gaps: []finding.Gap{{Subject: "jobs", Reason: "forbidden"}}}
	open := func(name, team string) {
		f := findingOn(name)
		f.Team = team
		result.Findings = append(result.Findings, f)
	}
	open("orphan", "")
	open("stray", "unlisted")
	open("waiting", "moved")
	table := "moved: " + receiver.URL + "/dead\nidle: " + receiver.URL + "/idle\n"
	want := map[string]string{"/rest": " orphan stray gap"}
	for i := range 25 {
		open(fmt.Sprint("pod-", i), fmt.Sprint("team-", i))
		table += fmt.Sprintf("team-%[1]d: %[2]s/%[1]d\n", i, receiver.URL)
		want[fmt.Sprint("/", i)] = fmt.Sprintf("team-%[1]d: pod-%[1]d", i)
	}
	t.Setenv("TABLE", table)
	config, err := load(t, tableSink, receiver.URL+"/rest", plain)
	if err != nil {
		t.Fatal(err)
	}
	url := testdb.URL(t)
	r := &rig{T: t, db: testdb.Open(t, url), config: config}
	r.commit("prod", time.Time{}, result)
	notifier := notify.New(config, r.db, slog.New(slog.DiscardHandler))
	if err := notifier.Flush(t.Context()); err == nil || !strings.Contains(err.Error(), "teams/moved") {
		t.Errorf("with one dead address: %v", err)
	}
	if diff := cmp.Diff(want, heard); diff != "" {
		t.Error(diff)
	}

	clear(heard)
	t.Setenv("TABLE", strings.Replace(table, "/dead", "/new", 1))
	testdb.Exec(t, url, `UPDATE assay.outbox SET next_at = now()`)
	if err := notifier.Flush(t.Context()); err != nil || len(heard) != 1 || heard["/new"] != "moved: waiting" {
		t.Errorf("after the address was mended: %v, %v", heard, err)
	}
	for sink, addresses := range map[string]int{"teams": 28, "teams/team-1": 1} {
		clear(heard)
		if err := config.Test(t.Context(), sink); err != nil || len(heard) != addresses {
			t.Errorf("a test of %s reached %d addresses: %v", sink, len(heard), err)
		}
	}
}

func TestLinksLeadToThePublicURLUnlessTheFileNamesAnother(t *testing.T) {
	links := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		links <- string(body)
	}))
	defer receiver.Close()
	t.Setenv("HOOK", receiver.URL)
	for pages, want := range map[string]string{"": "https://public.example.com", "https://own.example.com": "https://own.example.com"} {
		config, err := notify.Load(scantest.File(t, "{pagesURL: '"+pages+"', sinks: [{name: a, type: slack, url: {env: HOOK}}]}"), "https://public.example.com")
		if err == nil {
			err = config.Test(t.Context(), "a")
		}
		if err != nil || !strings.Contains(<-links, want) {
			t.Errorf("the message does not link to %s: %v", want, err)
		}
	}
}

func TestABadTableIsExplainedWithoutItsAddresses(t *testing.T) {
	const good = "\na: https://chat.invalid/hunter2\n"
	for table, says := range map[string]string{
		"https://chat.invalid/hunter2":   "TEAM: URL",
		"a,https://chat.invalid/hunter2": "TEAM: URL",
		"{}":                             "TEAM: URL",
		"a: *hunter2":                    "TEAM: URL",
		good + "b: hunter2":              "TABLE:3: it is not a URL",
		good + "b: [https://chat.invalid/hunter2]": "TABLE:3: it is not a URL",
		good + "https://chat.invalid/hunter2: b":   "TABLE:3: a team's name",
		good + good:                                "TABLE:4: an earlier line",
	} {
		t.Setenv("TABLE", table)
		if _, err := load(t, tableSink, "https://chat.invalid/", plain); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v, want an error that says %q", table, err, says)
		}
	}
	t.Setenv("TABLE", good)
	if _, err := load(t, strings.Replace(tableSink, "type:", "teams: [a], type:", 1), "https://chat.invalid/", plain); err == nil {
		t.Error("a table was taken beside a list of teams")
	}
}
