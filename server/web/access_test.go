package web

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestNobodyGetsAnything(t *testing.T) {
	f := serveHistory(t)
	signedOut := f.member("security")
	signedOut.send(http.MethodPost, "/logout", nil)
	for name, c := range map[string]*client{
		"no credential": f.nobody(), "wrong token": {base: f.url, token: testToken + "x"}, "no mapping": f.member("guests"), "signed out": signedOut,
	} {
		for _, r := range append(routes(), route{path: "/other"}, route{path: "/api/v1/other"}) {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				got := c.send(method, address(r, cart().Fingerprint)+"token="+testToken, nil)
				refused := got.status == http.StatusUnauthorized || !strings.HasPrefix(r.path, "/api/") && strings.HasPrefix(got.path, "/login")
				if !refused || strings.Contains(got.body, "prod") {
					t.Errorf("%s: %s %s gave %d from %s", name, method, r.path, got.status, got.path)
				}
			}
		}
	}
}

func TestATeamSeesNothingOfAnother(t *testing.T) {
	f := serveHistory(t)
	everyone, checkout := f.withToken(), f.member("shop-devs")
	queries := []string{"", "at=5d", "team=vault-team", "namespace=vault", "policy=vault-policy", "search=vault", "exception=vault-exception", "state=excepted", "by=team", "by=policy", "by=namespace"}
	for _, format := range report.FormatNames() {
		queries = append(queries, "format="+format)
	}
	for _, r := range routes() {
		own := address(r, cart().Fingerprint)
		if got := everyone.get(own); !strings.Contains(got.body, "vault") && !slices.Contains([]string{"/api/v1/findings/{fingerprint}", "/api/v1/openapi.yaml"}, r.path) {
			t.Errorf("%s has nothing of the other team to hide", r.path)
		}
		for _, query := range queries {
			name, value, _ := strings.Cut(query, "=")
			if query != "" && !slices.Contains(strings.Fields(r.parameters), name) {
				continue
			}
			if name == "format" && !strings.HasSuffix(r.path, "/export") && value != "json" && value != "csv" {
				continue
			}
			got := checkout.get(own + query)
			if name == "team" || needsAllTeams(r) {
				got.want(t, http.StatusForbidden)
			} else {
				got.want(t, http.StatusOK)
			}
			if isFilter := strings.Contains(value, "vault"); isFilter {
				got.body = regexp.MustCompile(`([=">\s]|%3D)`+value+`[\\&";<\s]`).ReplaceAllString(got.body, "") // A page repeats its own filter.
			}
			if i := strings.Index(got.body, "vault"); i >= 0 {
				t.Errorf("%s shows: %s", got.path, got.body[max(0, i-80):min(len(got.body), i+80)])
			}
		}
		if foreign := address(r, vaultFinding("vault-0").Fingerprint); foreign != own {
			checkout.get(foreign).want(t, http.StatusNotFound)
		}
	}
	everyone.get("/").want(t, http.StatusOK, "4 open, and", "2 excepted", "All 2 overdue")
	checkout.get("/").want(t, http.StatusOK, "2 open, and", "1 excepted", "All 1 overdue", "only team checkout", "This picture is incomplete")
	checkout.get("/findings/export?format=html&severity=high").want(t, http.StatusOK, "Filtered by severity: high; team: checkout.")
	checkout.get("/findings").want(t, http.StatusOK, "3 findings")
	checkout.get("/api/v1/trend?by=cluster").want(t, http.StatusOK, `"open":3,"excepted":1`, `"status":"partial"`)
	f.member("cn=search,ou=groups").get("/api/v1/findings").want(t, http.StatusOK, `"findings":[]`)
}

func TestOIDCRefusesWhatItCannotVerify(t *testing.T) {
	f := serve(t, testdb.URL(t))
	attempt := func(name string, status int) {
		t.Helper()
		c := f.nobody()
		if got := c.get("/login/oidc?next=/policies"); got.status != status || (c.get("/api/v1/scans").status == http.StatusOK) != (status == http.StatusOK) {
			t.Errorf("%s: status %d at %s", name, got.status, got.path)
		}
	}
	f.provider.set(func() { f.provider.down = true })
	attempt("provider down", http.StatusBadGateway)
	f.provider.set(func() { f.provider.down = false })
	for name, test := range map[string]struct {
		claim  string
		value  any
		status int
	}{
		"a lone group":     {"groups", "security", http.StatusOK},
		"no groups":        {"groups", nil, http.StatusForbidden},
		"a group named *":  {"groups", []string{"*", "checkout"}, http.StatusForbidden},
		"another nonce":    {"nonce", "other", http.StatusBadGateway},
		"another audience": {"aud", "other", http.StatusBadGateway},
		"another issuer":   {"iss", "https://issuer.example.com", http.StatusBadGateway},
		"expired":          {"exp", time.Now().Add(-time.Hour).Unix(), http.StatusBadGateway},
	} {
		f.provider.alter(func(claims map[string]any) { claims[test.claim] = test.value })
		attempt(name, test.status)
	}
	f.provider.alter(nil)

	// The provider's answer counts only in the browser that asked, and only once.
	asker := f.nobody()
	asker.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == "/login/callback" {
			return http.ErrUseLastResponse
		}
		return nil
	}
	callback := strings.TrimPrefix(asker.get("/login/oidc").header.Get("Location"), f.url)
	f.nobody().get(callback).want(t, http.StatusBadRequest, "another browser")
	asker.get(callback).want(t, http.StatusOK, "dev@example.com")
	asker.get(callback).want(t, http.StatusBadRequest)

	f.provider.set(func() { f.provider.key = newKey() })
	attempt("another key", http.StatusBadGateway)
}

func TestSignInStaysOnThisSite(t *testing.T) {
	for target, want := range map[string]string{
		"/findings?team=a": "/findings?team=a", "": "/", "https://example.com": "/", "//example.com": "/", `/\example.com`: "/",
		"/./\\example.com": "/", "/\t/example.com": "/", "/a/..//example.com": "/", "/login/oidc": "/",
	} {
		if got := localPath(target); got != want {
			t.Errorf("localPath(%q) = %q", target, got)
		}
	}
	c, form := serve(t, testdb.URL(t)).nobody(), url.Values{"token": {testToken}, "next": {"/policies"}}
	c.send(http.MethodPost, "/login", form, "Sec-Fetch-Site", "cross-site").want(t, http.StatusForbidden)
	c.send(http.MethodPost, "/login", url.Values{"token": {testToken}, "padding": {strings.Repeat("x", longestBody)}}).want(t, http.StatusUnauthorized)
	c.send(http.MethodPost, "/login", nil).want(t, http.StatusUnauthorized, "not this server")
	got := c.send(http.MethodPost, "/login", form)
	got.want(t, http.StatusOK, "<h1>Policies")
	if !strings.HasPrefix(got.header.Get("Content-Security-Policy"), "default-src 'none'") || got.header.Get("Cache-Control") != "no-store" {
		t.Errorf("headers = %v", got.header)
	}
}

func TestATeamGetsTheStatusThatTheTokenGets(t *testing.T) {
	f := serve(t, testdb.URL(t))
	f.record(t, time.Time{}, &finding.Result{
		Status: finding.Complete, Findings: []*finding.Finding{cart()}, Namespaces: []string{"shop", "vault"}, SeenNamespaces: []string{"shop", "vault"},
	})
	for query, status := range map[string]string{"namespace=shop": "complete", "namespace=elsewhere": "partial"} {
		for _, path := range []string{"/api/v1/findings?", "/api/v1/trend?", "/api/v1/priorities?", "/findings/export?format=json&"} {
			for _, viewer := range []*client{f.withToken(), f.member("shop-devs")} {
				got := viewer.get(path + query)
				got.body = strings.ReplaceAll(got.body, `": "`, `":"`)
				got.want(t, http.StatusOK, `"status":"`+status+`"`)
			}
		}
	}
	f.withToken().get("/api/v1/findings?team=chekout").want(t, http.StatusOK, `"status":"partial"`, "chekout")
	f.withToken().get("/api/v1/scans").want(t, http.StatusOK, `"open":1`)
	if got := f.member("shop-devs").get("/api/v1/scans"); strings.Contains(got.body, `"open"`) || strings.Contains(got.body, "vault") {
		t.Errorf("a withheld count must be absent: %s", got.body)
	}
}
