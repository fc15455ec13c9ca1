package web

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestPagesTellWhatTheHistoryHolds(t *testing.T) {
	c := serveHistory(t).withToken()
	for path, texts := range map[string][]string{
		"/":                                      {"+1 since last week", "same as last week", "All 2 new", "shop/web", "7 opened", "1 closed", "Open findings went from 3"},
		"/findings?severity=high+&team=checkout": {"2 findings", "overdue"},
		"/findings?at=5d":                        {"3 findings", "shop/mended", "This is how things stood", "(silent)", "the next is long overdue"},
		"/findings?at=20d":                       {"No scan had been recorded by then"},
		"/findings?policy=misspelt":              {"No finding matches", "no policy of this name was evaluated"},
		"/findings?team=-":                       {"0 findings"},
		"/policies":                              {"not auditable", "matches only deployments/scale", "It owns its node."},
		"/exceptions":                            {"It is being replaced.", ">soon<", "never"},
		"/scans":                                 {"vault gap", "vault error"},
		"/clusters":                              {">partial<", "10d ago"},

		"/findings/" + cart().Fingerprint[:8]:                                       {"overdue by 3d", "It owns its node.", "3 with this finding", "kubectl patch --context=prod -n shop deployment.v1.apps/cart", "It may need its devices."},
		"/findings/" + shopFinding("mended", "hostPorts", finding.High).Fingerprint: {"What was wrong", "fixed, after 9d"},
		"/findings/" + shopFinding("legacy", "hostPorts", finding.Low).Fingerprint:  {"legacy-ports", "shop.yaml:3"},
	} {
		if !strings.Contains(path, "at=") {
			texts = append(texts, "(partial): ", "vaults.example.com: vault gap")
		}
		c.get(path).want(t, http.StatusOK, texts...)
	}
}

func TestASliceThatWasNeverScannedDoesNotLookClean(t *testing.T) {
	f := serve(t, testdb.URL(t))
	f.record(t, time.Time{}, &finding.Result{Status: finding.Complete, Namespaces: []string{"default"}, SeenNamespaces: []string{"default"}})
	c := f.withToken()
	for _, path := range []string{"/", "/findings", "/api/v1/findings", "/api/v1/trend"} {
		c.get(path+"?namespace=shop").want(t, http.StatusOK, "partial", "the scans were limited to other namespaces")
		c.get(path).want(t, http.StatusOK, "prod was scanned only in default.")
		if got := c.get(path + "?namespace=default"); strings.Contains(got.body, "partial") {
			t.Errorf("%s doubts what was scanned", got.path)
		}
	}
}

func TestAnEmptyDatabaseDoesNotLookClean(t *testing.T) {
	c := serve(t, testdb.URL(t)).withToken()
	for _, path := range []string{"/", "/findings", "/policies", "/exceptions", "/clusters"} {
		c.get(path).want(t, http.StatusOK, "No scan has given a result yet")
	}
	c.get("/scans").want(t, http.StatusOK, "scan is on record")
	c.get("/api/v1/findings").want(t, http.StatusOK, `"status":"partial"`, `"findings":[]`)
	c.get("/api/v1/trend").want(t, http.StatusOK, `"status":"partial"`, `"series":[]`)
}

// One link of each shape is followed, from page to page, until no new shape turns up.
func TestEveryLinkLeadsSomewhere(t *testing.T) {
	c := serve(t, testdb.Seeded(t, seed.Sample())).withToken()
	links, detail := regexp.MustCompile(`(?:href|src)="([^"#]+)"`), regexp.MustCompile(`=[^&]*|[0-9a-f]{32}`)
	queue, seen := []string{"/", "/clusters?at=3d"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		got := c.get(queue[0])
		got.want(t, http.StatusOK)
		for _, match := range links.FindAllStringSubmatch(got.body, -1) {
			link := html.UnescapeString(match[1])
			if !strings.HasPrefix(link, "/") {
				t.Errorf("%s links to %s", got.path, link)
			}
			if shape := detail.ReplaceAllString(link, ""); !seen[shape] && strings.Count(link, "=") <= 2 {
				seen[shape], queue = true, append(queue, link)
			}
		}
	}
	if len(seen) < 30 {
		t.Errorf("only %d kinds of link were found", len(seen))
	}
}

func TestAWrongParameterIsNamed(t *testing.T) {
	c := serveHistory(t).withToken()
	wrong := map[string]string{
		"severity": "grave", "at": "2027-13-45", "since": "soon", "step": "0", "by": "colour", "sort": "size", "cursor": "e30",
		"limit": "1001", "state": "fine", "status": "fine", "format": "pdf", "cluster": "nowhere\x00\xff", "sevrity": "high",
	}
	for _, r := range routes() {
		for name, value := range wrong {
			want := name + ": "
			if strings.HasPrefix(r.path, "/api/") {
				want = `"parameter":"` + name + `"`
			}
			c.get(address(r, cart().Fingerprint)+name+"="+url.QueryEscape(value)).want(t, http.StatusBadRequest, want)
		}
	}
	c.get("/findings?at=1d&at=2d").want(t, http.StatusBadRequest, "at: give it once")
	c.get("/findings?search="+strings.Repeat("x", longestQuery)).want(t, http.StatusBadRequest, "longer than")
	c.get("/findings?search=%00%ff%27&namespace=%00").want(t, http.StatusOK, "No finding matches")
	c.get("/findings/xyz").want(t, http.StatusBadRequest, "fingerprint: ")
	c.get("/api/v1/other").want(t, http.StatusNotFound, `"error"`)
	c.send(http.MethodDelete, "/api/v1/findings", nil).want(t, http.StatusMethodNotAllowed, `"error"`)
}

func TestPagesSayThatTheDatabaseIsDownAndRecover(t *testing.T) {
	f := serveHistory(t)
	c, database := f.withToken(), must(url.Parse(f.databaseURL))
	name := strings.TrimPrefix(database.Path, "/")
	database.Path = "/postgres"
	c.get("/").want(t, http.StatusOK)
	testdb.Exec(t, database.String(), "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false")
	testdb.Exec(t, database.String(), "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1", name)
	for _, r := range routes() {
		if got := c.get(address(r, cart().Fingerprint)); !strings.HasSuffix(r.path, ".yaml") {
			got.want(t, http.StatusServiceUnavailable, "cannot read its database")
			if strings.Contains(got.body, name) {
				t.Errorf("%s names the database", r.path)
			}
		}
	}
	testdb.Exec(t, database.String(), "ALTER DATABASE "+name+" ALLOW_CONNECTIONS true")
	for deadline := time.Now().Add(10 * time.Second); c.get("/").status != http.StatusOK; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the pages did not recover")
		}
	}
}

func TestPagesAnswerFromStoredObjects(t *testing.T) {
	f := serveHistory(t)
	everyone, checkout := f.withToken(), f.member("shop-devs")
	everyone.get("/images?search=app:1").want(t, http.StatusOK, "cart", "vault-0")
	checkout.get("/images?search=app:1").want(t, http.StatusOK, "cart")
	everyone.get("/access").want(t, http.StatusOK, "vault-keeper", "vault-admins", "everything")
	everyone.get("/access?verb=list&resource=secrets").want(t, http.StatusOK, "vault-keeper")
	everyone.get("/api/v1/access?format=csv").want(t, http.StatusOK, "vault-keeper")
	everyone.get("/images?offset=5000").want(t, http.StatusOK, "ends before this page")
	everyone.get("/images?at=20d").want(t, http.StatusOK, "kept only from")
}
