package notify_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/notify"
	"github.com/kubeassay/assay/store"
)

type request struct {
	at     time.Time
	header http.Header
	body   []byte
}

func (r request) digest(t *testing.T) (d store.Digest) {
	t.Helper()
	if err := json.Unmarshal(r.body, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

// rig is a database, a configuration and a receiver whose answers a test scripts.
type rig struct {
	*testing.T
	url      string
	db       *store.Store
	config   *notify.Config
	receiver *httptest.Server
	requests chan request
	log      bytes.Buffer
	findings []*finding.Finding
}

const (
	webhookSink = "{name: hook, type: webhook, url: {file: url}, secret: {file: key}}"
	slackSink   = "{name: chat, type: slack, url: {file: url}}"
)

// newRig's receiver gives the answers in turn, and then success.
func newRig(t *testing.T, sink string, answers ...http.HandlerFunc) *rig {
	t.Helper()
	r := &rig{T: t, url: testdb.URL(t), requests: make(chan request, 1000)}
	r.db = testdb.Open(t, r.url)
	var turn sync.Mutex
	r.receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, incoming *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		body, _ := io.ReadAll(incoming.Body)
		r.requests <- request{time.Now(), incoming.Header, body}
		if len(answers) > 0 {
			answers[0](w, incoming)
			answers = answers[1:]
		}
	}))
	t.Cleanup(r.receiver.Close)
	var err error
	r.config, err = load(t, "pagesURL: https://assay.example.com\nsinks: ["+sink+"]", r.receiver.URL+"/hunter2", plain)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if len(header) == 2 {
			w.Header().Set(header[0], header[1])
		}
		http.Error(w, "cannot POST "+r.URL.Path, code)
	}
}

func (r *rig) commit(cluster string, at time.Time, result *finding.Result) {
	r.Helper()
	lease, err := r.db.Acquire(r.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: at})
	if err == nil {
		_, err = lease.Commit(r.Context(), result, store.CommitOptions{Prune: true, Sinks: r.config.Sinks()})
	}
	if err != nil {
		r.Fatal(err)
	}
}

func findingOn(name string) *finding.Finding {
	f := &finding.Finding{
		Policy: "pod-security", Rule: "privileged", Result: finding.Fail, Severity: finding.High, Message: name, Remediation: "Drop it.",
		Resource: finding.Resource{APIVersion: "v1", Kind: "Pod", Name: name},
	}
	f.Fingerprint = f.Key().Fingerprint("prod")
	return f
}

// open records a scan with one more finding.
func (r *rig) open(name string) {
	r.findings = append(r.findings, findingOn(name))
	r.commit("prod", time.Time{}, &finding.Result{Status: finding.Complete, Findings: slices.Clone(r.findings)})
}

func (r *rig) notifier(db *store.Store) *notify.Notifier {
	return notify.New(r.config, db, slog.New(slog.NewTextHandler(&r.log, nil))).Hurry()
}

// run runs a notifier until the receiver has had n requests and the outbox is empty.
func (r *rig) run(notifier *notify.Notifier, n int) (requests []request) {
	r.Helper()
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	var running sync.WaitGroup
	running.Go(func() { notifier.Run(ctx) })
	for {
		backlog, err := notifier.Backlog(ctx)
		if ctx.Err() != nil || err == nil && backlog.Depth == 0 && len(r.requests) >= n {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	stop()
	running.Wait()
	for len(r.requests) > 0 {
		requests = append(requests, <-r.requests)
	}
	if len(requests) != n {
		r.Fatalf("the receiver had %d requests, want %d; the log:\n%s", len(requests), n, &r.log)
	}
	if log := r.log.String(); strings.Contains(log, "hunter2") || strings.Contains(log, "127.0.0.1") {
		r.Errorf("the log holds a part of the URL:\n%s", log)
	}
	return requests
}

func (r *rig) names(requests []request) (names string) {
	for _, request := range requests {
		names += request.digest(r.T).Findings[0].Worst[0].Resource.Name
	}
	return names
}

func TestWebhookIsSignedRetriedAndKeptInOrder(t *testing.T) {
	t.Parallel()
	hangUp := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_ = conn.Close()
	}
	r := newRig(t, webhookSink, status(500), hangUp, status(302, "Location", "/moved"), status(429, "Retry-After", "1"))
	r.open("a")
	r.open("b")
	requests := r.run(r.notifier(r.db), 6)
	if got := r.names(requests); got != "aaaaab" {
		t.Errorf("the order was %s", got)
	}
	if waited := requests[4].at.Sub(requests[3].at); waited < time.Second {
		t.Errorf("it waited %s after Retry-After: 1", waited)
	}
	for i, request := range requests {
		id := request.header.Get("Webhook-Id")
		mac := hmac.New(sha256.New, []byte(signingKey))
		_, _ = fmt.Fprintf(mac, "%s.%s.%s", id, request.header.Get("Webhook-Timestamp"), request.body)
		if request.header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("request %d has a wrong signature", i)
		}
		if id != request.digest(t).Key || (id == requests[0].digest(t).Key) != (i < 5) {
			t.Errorf("request %d has the key %s", i, id)
		}
	}
}

func TestRefusedDigestIsKeptAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, webhookSink, status(400, "Retry-After", "2"))
	r.open("a")
	r.open("b")
	if got := r.names(r.run(r.notifier(r.db), 3)); got != "aba" {
		t.Errorf("the order was %s", got)
	}
}

func TestDigestOutlivesADeadReceiverAndARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t, webhookSink)
	r.open("a")
	dead := httptest.NewServer(nil)
	dead.Close()
	config, err := load(t, "sinks: ["+webhookSink+"]", dead.URL+"/hunter2", plain)
	if err != nil {
		t.Fatal(err)
	}
	if err := notify.New(config, r.db, slog.New(slog.NewTextHandler(&r.log, nil))).Flush(t.Context()); err == nil {
		t.Fatal("flushing to a dead receiver succeeded")
	}
	testdb.Exec(t, r.url, `UPDATE assay.outbox SET next_at = now()`)
	r.db = testdb.Open(t, r.url)
	r.open("b")
	if got := r.names(r.run(r.notifier(r.db), 2)); got != "ab" {
		t.Errorf("delivered %s", got)
	}
}

func TestAnotherServerTellsOfASilentCluster(t *testing.T) {
	t.Parallel()
	r := newRig(t, slackSink)
	r.commit("edge", time.Now().Add(-48*time.Hour), &finding.Result{Status: finding.Complete})
	if body := string(r.run(r.notifier(testdb.Open(t, r.url)), 1)[0].body); !strings.Contains(body, "edge: No scan since") {
		t.Errorf("got %s", body)
	}
}

// richText is an element of Slack's, which shows its text and that of those within it.
type richText struct {
	Text, URL string
	Elements  []richText
}

func (r richText) String() string {
	text := r.Text
	for _, element := range r.Elements {
		text += element.String()
	}
	return text
}

func TestEachFindingHasItsLinkAndItsRemedy(t *testing.T) {
	t.Parallel()
	r := newRig(t, webhookSink+", "+slackSink)
	r.open("a")
	r.open("b")
	r.commit("prod", time.Time{}, &finding.Result{Status: finding.Complete, Findings: r.findings[1:], Proof: func(finding.Open) finding.CloseReason { return finding.Fixed }})
	var hook, chat []string
	for _, request := range r.run(r.notifier(r.db), 6) {
		if request.header.Get("Webhook-Id") != "" {
			hook = append(hook, string(request.body))
		} else {
			chat = append(chat, string(request.body))
		}
	}
	for i, name := range []string{"a", "b", "a"} {
		link := `"url":"https://assay.example.com/findings/` + findingOn(name).Fingerprint + `"`
		links := map[bool]int{true: 2, false: 1}[i == 0] // A first digest also has it among the priorities.
		if strings.Count(hook[i], link) != links || !strings.Contains(hook[i], `"remediation":"Drop it."`) {
			t.Errorf("the webhook got %s", hook[i])
		}
		if strings.Count(chat[i], `{"type":"link","text":"Pod `+name+`",`+link) != links || strings.Contains(chat[i], `\nFix: Drop it.`) == (i == 2) {
			t.Errorf("Slack got %s", chat[i])
		}
	}
}

func TestVulnerabilitiesHaveTheirLinkAndRemedy(t *testing.T) {
	t.Parallel()
	r := newRig(t, webhookSink+", "+slackSink)
	f := findingOn("a")
	f.PolicyKind = finding.VulnerabilityKind
	f.Policy = finding.VulnerabilitiesPolicy
	f.Rule = "CVE-2026-1"
	r.commit("prod", time.Time{}, &finding.Result{Status: finding.Complete, Findings: []*finding.Finding{f}})
	for _, request := range r.run(r.notifier(r.db), 2) {
		body := strings.ReplaceAll(string(request.body), `\u0026`, "&")
		if !strings.Contains(body, `"url":"https://assay.example.com/findings?cluster=prod&policy=vulnerabilities&rule=CVE-2026-1"`) || !strings.Contains(body, "Drop it.") {
			t.Errorf("got %s", body)
		}
	}
}

func TestSlackMessageStaysSmallAndItsTextStaysText(t *testing.T) {
	t.Parallel()
	r := newRig(t, slackSink)
	hostile := "<!channel> @here <https://evil.example|click> [a](http://evil.example) &lt;!everyone&gt;\n" + strings.Repeat("長", 2000)
	scan := func(first int, gaps bool) *finding.Result {
		result := &finding.Result{Status: finding.Partial, Proof: func(finding.Open) finding.CloseReason { return finding.Fixed }}
		for i := first; i < first+200; i++ {
			result.Findings = append(result.Findings, findingOn(fmt.Sprint(i, hostile)))
			result.Findings[i-first].Remediation = fmt.Sprint(i, hostile)
			if gaps {
				result.Gaps = append(result.Gaps, finding.Gap{Subject: fmt.Sprint(i, hostile), Reason: hostile})
			}
		}
		return result
	}
	r.commit(hostile, time.Now().Add(-40*24*time.Hour), scan(0, false))
	r.commit(hostile, time.Time{}, scan(100, true))
	var message struct {
		Text   string
		Blocks []struct {
			Type     string
			Text     struct{ Type, Text string }
			Elements []richText
		}
	}
	body := r.run(r.notifier(r.db), 2)[1].body
	if err := json.Unmarshal(body, &message); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(message.Text, ": 200 new gaps in coverage, 100 opened, 100 newly overdue, 100 fixed") || len(message.Blocks) > 50 || len(body) > 13_000 {
		t.Errorf("%d bytes in %d blocks, saying %q", len(body), len(message.Blocks), message.Text)
	}
	all := message.Text
	for _, block := range message.Blocks {
		all += block.Text.Text
		if block.Type == "rich_text" {
			all += richText{Elements: block.Elements}.String()
		}
		if limit := map[string]int{"header": 150, "section": 3000}[block.Type]; len(block.Text.Text) > limit {
			t.Errorf("a %s has %d bytes", block.Type, len(block.Text.Text))
		}
		if block.Text.Type != "plain_text" && strings.Contains(block.Text.Text, "evil") {
			t.Errorf("a cluster's text is marked up: %s", block.Text.Text)
		}
	}
	for _, markup := range []string{"<", "@here", "://", "](", "&lt;"} {
		if strings.Contains(all, markup) {
			t.Errorf("the message holds %q", markup)
		}
	}
	if !strings.Contains(all, "evil.example") || !strings.Contains(all, " more") {
		t.Errorf("the message lacks its findings, or the count of the rest: %s", all)
	}
}

func TestLinkKeepsFindingsWithoutATeam(t *testing.T) {
	t.Parallel()
	r := newRig(t, `{name: hook, type: webhook, url: {file: url}, secret: {file: key}, teams: [checkout, ""]}`)
	r.open("a")
	var got struct{ URL string }
	const want = "https://assay.example.com/findings?cluster=prod&sort=newest&team=checkout&team=-"
	if err := json.Unmarshal(r.run(r.notifier(r.db), 1)[0].body, &got); err != nil || got.URL != want {
		t.Errorf("the link is %s, %v", got.URL, err)
	}
}

func TestSlackGivesVulnerabilitiesALineForEachGroupOfImages(t *testing.T) {
	r := newRig(t, slackSink)
	result := &finding.Result{Status: finding.Complete}
	for _, name := range []string{"a", "b", "c", "d"} {
		f := findingOn(name)
		f.PolicyKind = finding.VulnerabilityKind
		f.Rule = "CVE-2026-0001"
		f.Sightings = []finding.Sighting{{Container: "app", Image: name + ":1"}}
		result.Findings = append(result.Findings, f)
	}
	r.commit("prod", time.Time{}, result)
	body := string(r.run(r.notifier(r.db), 1)[0].body)
	if want := " · HIGH · 4 workloads · a:1, b:1, c:1 and 1 more"; !strings.Contains(body, want) {
		t.Errorf("the message lacks %q: %s", want, body)
	}
}
