package web

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/google/uuid"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/store"
	"github.com/kubeassay/assay/store/local"
)

// replica is another server with the same flags, and a connection of its own.
func (f *fixture) replica(t *testing.T, db *store.Store) *fixture {
	t.Helper()
	return f.beside(t, func() *store.Store { return db })
}

func TestBrowserSignsOutOfEveryReplica(t *testing.T) {
	history := serveHistory(t)
	readOnly := testdb.Reader(t, history.databaseURL)
	first := history.replica(t, testdb.Open(t, readOnly+"&default_transaction_read_only=on"))
	second := history.replica(t, testdb.Open(t, readOnly))
	b := newBrowser(t).signedIn(first)
	cookie := must(chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})).Cookies[0]
	withCopy := func(f *fixture, path string) reply {
		return f.nobody().send(http.MethodGet, path, nil, "Cookie", cookie.Name+"="+cookie.Value)
	}
	bystander := second.nobody()
	bystander.send(http.MethodPost, "/login", url.Values{"token": {testToken}})
	withCopy(second, "/api/v1/findings").want(t, http.StatusOK)

	b.do(click(".account button:last-child"))
	b.await(`location.pathname === "/login" && !document.querySelector(".alarm")`)
	for _, f := range []*fixture{first, second} {
		withCopy(f, "/api/v1/findings").want(t, http.StatusUnauthorized)
		withCopy(f, "/findings/export").want(t, http.StatusOK, "Sign in to assay")
	}
	bystander.get("/api/v1/findings").want(t, http.StatusOK)
}

func TestEndedSessionsCannotFillTheDatabase(t *testing.T) {
	databaseURL := testdb.URL(t)
	db := testdb.Open(t, testdb.Reader(t, databaseURL))
	testdb.Exec(t, databaseURL, `INSERT INTO assay.ended_session SELECT md5(n::text)::uuid FROM generate_series(1, 100000) n`)
	if err := db.EndSession(t.Context(), uuid.New()); err == nil {
		t.Error("one more was recorded")
	}
	testdb.Exec(t, databaseURL, `UPDATE assay.ended_session SET ended_at = now() - interval '25 hours' WHERE id = md5('1')::uuid`)
	if err := db.EndSession(t.Context(), uuid.New()); err != nil {
		t.Error(err)
	}
}

func TestOnAStandbySigningOutSaysHowFarItWent(t *testing.T) {
	dir := t.TempDir()
	primary := must(local.Open(t.Context(), dir, local.Options{Create: true, Settings: []string{"fsync=off"}}))
	must(store.Open(t.Context(), primary.URL())).Close()
	must(0, primary.Close())
	must(0, os.WriteFile(filepath.Join(dir, "postgres", "data", "standby.signal"), nil, 0o666))
	standby := must(local.Open(t.Context(), dir, local.Options{}))
	t.Cleanup(func() { _ = standby.Close() })

	c := serve(t, standby.URL()).member("security")
	c.get("/api/v1/findings").want(t, http.StatusOK)
	c.send(http.MethodPost, "/logout", nil).want(t, http.StatusOK, "signed out in this browser only")
	c.get("/api/v1/findings").want(t, http.StatusUnauthorized)
}

func TestBrowserChoosesAnotherAccountAndKeepsItsLink(t *testing.T) {
	f, b := serveHistory(t), newBrowser(t)
	f.provider.set(func() {
		f.provider.change = func(claims map[string]any) {
			claims["email"], claims["groups"] = "home@example.org", []string{"guests"}
		}
		f.provider.chosen = func(claims map[string]any) {
			claims["email"], claims["groups"] = "dev@example.com", []string{"shop-devs"}
		}
	})
	// The link has another host name than the public one, a slash too many, a space and a tracking parameter.
	b.do(chromedp.Navigate(strings.Replace(f.url, "127.0.0.1", "localhost", 1)+"/findings/?severity=critical, high&fbclid=x"), click("#oidc"))
	b.awaitText(".alarm", "The account home@example.org has no access. None of its groups (guests)")
	b.do(click("#other-account"))
	b.awaitText("#total", "2 findings")
	b.await(`location.href === ` + literal(f.url+"/findings?severity=critical&severity=high"))

	b.do(chromedp.Navigate(f.url + "/findings/" + vaultFinding("vault-0").Fingerprint))
	b.awaitText("main", "You are signed in as dev@example.com, which sees only checkout")
	f.provider.set(func() { f.provider.chosen = func(claims map[string]any) { claims["groups"] = "security" } })
	b.do(click("#other-account"))
	b.awaitText("h1", "vault/vault-0")
}

func TestAnAccountWithoutAGroupsClaim(t *testing.T) {
	f := serveHistory(t)
	type claims = map[string]any
	for name, test := range map[string]struct {
		token, userInfo claims
		// want is a finding that is then listed, or the refusal.
		want string
	}{
		"groups as user info":         {nil, claims{"sub": "1", "groups": []string{"security"}}, "6 findings"},
		"another's user info":         {nil, claims{"sub": "2", "groups": []string{"security"}}, "user info could not be read"},
		"no groups anywhere":          {nil, claims{"sub": "1"}, "sent no &#34;groups&#34; claim"},
		"in no group":                 {claims{"groups": []string{}}, claims{"sub": "1"}, "is in no group"},
		"too many groups":             {claims{"_claim_names": claims{"groups": "src1"}, "_claim_sources": claims{"src1": claims{}}}, claims{"sub": "1"}, "too many groups"},
		"a verified address":          {claims{"email": "lead@Example.com", "email_verified": true}, nil, "6 findings"},
		"a verified domain":           {claims{"email": "a@checkout.example.com", "email_verified": "true"}, nil, "3 findings"},
		"verified by user info":       {claims{"email": nil}, claims{"sub": "1", "email": "lead@example.com", "email_verified": true}, "6 findings"},
		"an unverified address":       {claims{"email": "lead@example.com", "email_verified": false}, claims{"sub": "1"}, "is verified"},
		"another address verified":    {claims{"email": "lead@example.com"}, claims{"sub": "1", "email": "b@example.org", "email_verified": true}, "is not mapped"},
		"a domain that ends alike":    {claims{"email": "a@notcheckout.example.com", "email_verified": true}, nil, "is not mapped"},
		"a letter that only folds so": {claims{"email": "a@chec\u212aout.example.com", "email_verified": true}, nil, "is not mapped"},
	} {
		t.Run(name, func(t *testing.T) {
			f.provider.set(func() { f.provider.userInfo = test.userInfo })
			f.provider.alter(func(given map[string]any) {
				delete(given, "groups")
				maps.Copy(given, test.token)
			})
			status := http.StatusForbidden
			if strings.HasSuffix(test.want, "findings") {
				status = http.StatusOK
			}
			f.nobody().get("/login/oidc?next=/findings").want(t, status, test.want)
		})
	}
}

func TestARefusedScope(t *testing.T) {
	f := serveHistory(t)
	f.provider.set(func() { f.provider.refusedScope = "groups" })
	f.nobody().get("/login/oidc?next=/findings").want(t, http.StatusOK, "3 findings")
	f.provider.set(func() { f.provider.refusedScope = "profile" })
	f.nobody().get("/login/oidc").want(t, http.StatusBadGateway, "invalid_scope", "Invalid scopes: &lt;b&gt;profile", "--oidc-scope")
}

func TestBrowserWaitsForADatabaseThatWasDownAtTheStart(t *testing.T) {
	history := serveHistory(t)
	var db atomic.Pointer[store.Store]
	f := history.beside(t, db.Load)
	f.withToken().get("/api/v1/findings").want(t, http.StatusServiceUnavailable, "cannot read its database")
	b := newBrowser(t)
	b.do(chromedp.Navigate(f.url + "/login?next=/findings#token=" + testToken))
	b.awaitText("h1", "The database is not available")
	db.Store(history.db)
	b.awaitText("#total", "6 findings")
}

func TestAnExportGivesUpOnAHungDatabase(t *testing.T) {
	f := serveHistory(t)
	f.site.queryTimeout = 2 * time.Second
	lock := must(testdb.Connect(t, f.databaseURL).Begin(t.Context()))
	must(lock.Exec(t.Context(), `LOCK TABLE assay.open_span`))
	c := f.withToken()
	c.Timeout = time.Minute
	c.get("/findings/export?format=csv").want(t, http.StatusServiceUnavailable, "did not answer in time")
	must(0, lock.Rollback(t.Context()))
	c.get("/findings/export?format=csv").want(t, http.StatusOK, "vault-2")
}

func TestASlashNeverLeadsToAnotherHost(t *testing.T) {
	c := serve(t, testdb.URL(t)).withToken()
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for path, want := range map[string]string{"/api/v1/findings/?limit=1": "/api/v1/findings?limit=1", "//example.com/": "/example.com", "/%5Cexample.com/": "/%5Cexample.com"} {
		if got := c.get(path).header.Get("Location"); got != want {
			t.Errorf("%s leads to %q", path, got)
		}
	}
}
