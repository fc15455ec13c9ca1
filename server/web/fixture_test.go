package web

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/signin"
	"github.com/kubeassay/assay/store"
)

const (
	testToken = "a-token-for-these-tests"
	// markup is in the cart's message, and must reach the screen as it is.
	markup = `<img src=x onerror="document.title='ran'">`
)

// fixture is a server, its identity provider and its database.
type fixture struct {
	url, databaseURL string
	db               *store.Store
	provider         *provider
	site             *site
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t testing.TB, databaseURL string) *fixture {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	f := &fixture{url: "http://" + server.Listener.Addr().String(), databaseURL: databaseURL, db: testdb.Open(t, databaseURL), provider: newProvider(t)}
	gate := must(signin.New(signin.Options{Token: testToken, PublicURL: f.url, OIDC: signin.OIDC{
		Issuer: f.provider.url, ClientID: clientID, ClientSecret: clientSecret,
		Groups: []string{"security=*", "shop-devs=checkout", "cn=search,ou=groups=search"},
		Emails: []string{"Lead@example.com=*", "@checkout.example.com=checkout"},
	}}))
	f.site = newSite(func() *store.Store { return f.db }, gate, must(evidence.Load()), slog.New(slog.DiscardHandler))
	server.Config.Handler = f.site.handler()
	server.Start()
	t.Cleanup(server.Close)
	return f
}

func shopFinding(name, rule string, severity finding.Severity) *finding.Finding {
	return fingerprinted(&finding.Finding{
		Policy: "pod-security", PolicyKind: "PodSecurity", Rule: rule, Result: finding.Fail, Severity: severity, Message: "breaks " + rule, Team: "checkout",
		Resource: finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name},
	})
}

// vaultFinding belongs to another team. Each of its texts holds the word "vault".
func vaultFinding(name string) *finding.Finding {
	return fingerprinted(&finding.Finding{
		Policy: "vault-policy", PolicyKind: "AuditPolicy", Rule: "vault-rule", Result: finding.Fail, Severity: finding.Critical, Message: "vault message", Team: "vault-team",
		Resource: finding.Resource{APIVersion: "v1", Kind: "Pod", Namespace: "vault", Name: name},
	})
}

func fingerprinted(f *finding.Finding) *finding.Finding {
	f.Fingerprint = f.Key().Fingerprint("prod")
	return f
}

func cart() *finding.Finding {
	f := shopFinding("cart", "privileged", finding.Critical)
	f.Message, f.Pods, f.Field, f.Remediation, f.Controls = markup, 3, "spec.template", "Remove securityContext.privileged.", []string{"cis:5.2.2"}
	f.Patch = []finding.Operation{{Op: "add", Path: "/spec/template/spec/containers/0/securityContext/privileged", Value: []byte("false")}}
	f.Guards = []finding.Operation{{Op: "test", Path: "/spec/template/spec/containers/0/name", Value: []byte(`"app"`)}}
	return f
}

// serveHistory records two scans of the cluster prod, ten days and a minute ago. The second is
// partial, and leaves checkout an overdue critical finding, a new high one and an excepted low one.
func serveHistory(t *testing.T) *fixture {
	t.Helper()
	f := serve(t, testdb.URL(t))
	legacy, sealed := shopFinding("legacy", "hostPorts", finding.Low), vaultFinding("vault-1")
	legacy.Exception = &finding.Exception{Name: "legacy-ports", Reason: "It is being replaced.", Owner: "checkout", Expires: time.Now().AddDate(0, 0, 3)}
	legacy.Location = &finding.Location{File: "shop.yaml", Line: 3}
	sealed.Exception = &finding.Exception{Name: "vault-exception", Reason: "vault reason"}
	f.record(t, time.Now().AddDate(0, 0, -10), &finding.Result{
		Status: finding.Complete, Findings: []*finding.Finding{cart(), shopFinding("mended", "hostPorts", finding.High), vaultFinding("vault-0")},
	})
	lease := must(f.db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "prod", Name: "prod", Backdate: time.Now().Add(-time.Hour), Wait: true}))
	if err := lease.Fail(t.Context(), "vault error"); err != nil {
		t.Fatal(err)
	}
	lease.Release()
	f.record(t, time.Now().Add(-time.Minute), &finding.Result{
		Status: finding.Partial, Gaps: []finding.Gap{{Subject: "vaults.example.com", Reason: "vault gap"}},
		Findings:   []*finding.Finding{cart(), shopFinding("web", "hostPorts", finding.High), legacy, vaultFinding("vault-0"), sealed, vaultFinding("vault-2")},
		Exceptions: []finding.ExceptionUse{{Exception: *legacy.Exception, Matched: 1}, {Exception: *sealed.Exception, Matched: 1}},
	})
	return f
}

func (f *fixture) record(t *testing.T, at time.Time, result *finding.Result) {
	t.Helper()
	result.Proof = func(finding.Open) finding.CloseReason { return finding.Fixed }
	result.Policies = append(result.Policies, []finding.Policy{
		{Name: "pod-security", Kind: "PodSecurity", State: finding.Evaluated, Matched: 9, Rules: []finding.Rule{
			{Name: "privileged", Severity: finding.Critical, State: finding.Evaluated, Description: "It owns its node.", Caution: "It may need its devices.", Judged: 9},
			{Name: "hostPorts", Severity: finding.High, State: finding.Evaluated, Judged: 9},
		}},
		{Name: "vault-policy", Kind: "AuditPolicy", State: finding.Evaluated, Rules: []finding.Rule{{Name: "vault-rule", Severity: finding.Critical, State: finding.Evaluated}}},
		{Name: "vault-scaling", Kind: "ValidatingAdmissionPolicy", State: finding.NotAuditable, Reason: "matches only deployments/scale"},
	}...)
	lease := must(f.db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: "prod", Name: "prod", Backdate: at, Wait: true}))
	defer lease.Release()
	must(lease.Commit(t.Context(), result, store.CommitOptions{Prune: true, Contents: scantest.Ready(scantest.Stored(t, objectsOfProd()...))}))
}

// objectsOfProd has an image for each team, and a dangerous right.
func objectsOfProd() []string {
	return []string{
		scantest.Workload("Deployment", "shop/cart, labels: {team: checkout}", ""),
		scantest.Pod("vault/vault-0, labels: {team: vault-team}", ""),
		scantest.Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "vault-admins",
			"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: vault-keeper}]"),
	}
}

// client follows redirects and keeps cookies, like a browser.
type client struct {
	http.Client
	base, token string
}

// reply is the last answer to a request, and the path that gave it.
type reply struct {
	status     int
	header     http.Header
	path, body string
}

func (f *fixture) nobody() *client {
	return &client{Client: http.Client{Jar: must(cookiejar.New(nil))}, base: f.url}
}

func (f *fixture) withToken() *client { return &client{base: f.url, token: testToken} }

// member signs in through the provider with these groups.
func (f *fixture) member(groups ...string) *client {
	c := f.nobody()
	f.provider.alter(func(claims map[string]any) { claims["groups"] = groups })
	c.get("/login/oidc")
	return c
}

func (c *client) get(path string) reply { return c.send(http.MethodGet, path, nil) }

func (c *client) send(method, path string, form url.Values, headers ...string) reply {
	request := must(http.NewRequest(method, c.base+path, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, response.Request.URL.RequestURI(), string(must(io.ReadAll(response.Body)))}
}

func (r reply) want(t testing.TB, status int, texts ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("%s: status %d, want %d: %.600s", r.path, r.status, status, r.body)
		return
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			t.Errorf("%s lacks %q:\n%s", r.path, text, r.body)
		}
	}
}

// address gives a route's path with what it cannot do without, ready for one more parameter.
func address(r route, fingerprint string) string {
	if r.path == "/api/v1/who-can" {
		return r.path + "?verb=get&resource=secrets&"
	}
	return strings.NewReplacer("{$}", "", "{fingerprint}", fingerprint, "{framework}", "cis").Replace(r.path) + "?"
}

// needsAllTeams is true for the access review and for reports, which speak of whole clusters.
func needsAllTeams(r route) bool {
	return strings.HasSuffix(r.path, "/access") || strings.HasSuffix(r.path, "/who-can") || strings.Contains(r.path, "/reports")
}

// beside starts another server with the same flags.
func (f *fixture) beside(t *testing.T, database func() *store.Store) *fixture {
	t.Helper()
	server := httptest.NewServer(NewHandler(database, f.site.gate, f.site.frameworks, f.site.log))
	t.Cleanup(server.Close)
	return &fixture{url: server.URL}
}
