package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/access"
	"github.com/kubeassay/assay/scanner/finding"
)

// storefrontPath starts in checkout's namespace and leads through objects that are not checkout's.
func storefrontPath() *finding.Finding {
	f := shopFinding("storefront", "exposed-to-cluster-admin", finding.Critical)
	f.Policy = access.PolicyName
	f.PolicyKind = access.PolicyKind
	f.Risk = finding.Risk{Exposure: finding.Internet, Reaches: finding.ClusterAdmin, Steps: 3}
	service := finding.Resource{APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: "front-door"}
	account := finding.Resource{APIVersion: "v1", Kind: "ServiceAccount", Namespace: "vault", Name: "vault-operator"}
	binding := finding.Resource{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding", Name: "vault-" + markup}
	f.Path = &finding.Path{From: f.Resource, To: finding.ClusterAdmin, Cut: &finding.Cut{Resource: binding, Change: "delete it"}, Steps: []finding.Step{
		{Step: "load-balancer", Text: service.String() + " is open.", Because: []finding.Resource{service}},
		{Step: "impersonate", Text: "It may act as " + account.String() + ".", Because: []finding.Resource{account}},
		{Step: "grant", Text: binding.String() + " gives it everything.", Because: []finding.Resource{binding}},
	}}
	return fingerprinted(f)
}

func servePath(t *testing.T) *fixture {
	t.Helper()
	f := serve(t, testdb.URL(t))
	f.record(t, time.Time{}, &finding.Result{
		Status: finding.Complete, Findings: []*finding.Finding{storefrontPath(), cart(), vaultFinding("vault-0")},
		Policies: []finding.Policy{{Name: access.PolicyName, Kind: access.PolicyKind, State: finding.Evaluated, Rules: access.Rules()}},
	})
	return f
}

func TestATeamSeesItsPathsWithoutOthersNames(t *testing.T) {
	f := servePath(t)
	fingerprint := storefrontPath().Fingerprint
	for _, path := range []string{
		"/paths", "/findings/" + fingerprint, "/api/v1/findings/" + fingerprint, "/api/v1/findings?reaches=cluster-admin", "/findings/export?format=json&exposure=internet",
	} {
		f.withToken().get(path).want(t, http.StatusOK, "front-door", "vault-operator", "delete it")
		got := f.member("shop-devs").get(path)
		got.want(t, http.StatusOK, "front-door", finding.Withheld, "delete it")
		if strings.Contains(got.body, "vault") || strings.Contains(got.body, "shop/cart") {
			t.Errorf("%s shows more than the team's path:\n%s", path, got.body)
		}
	}
	for _, path := range []string{"/", "/api/v1/priorities", "/findings/export?format=markdown", "/findings/export?format=html", "/findings/export?format=table"} {
		got := f.member("shop-devs").get(path)
		first := strings.Index(got.body, "storefront")
		if first < 0 || first > strings.Index(got.body, "cart") || strings.Contains(got.body, "vault") {
			t.Errorf("%s does not lead with the path, or shows another team's names:\n%s", path, got.body)
		}
	}
}

func TestAPathWithNoCutSaysSo(t *testing.T) {
	path := storefrontPath()
	path.Path.To = finding.Secrets
	path.Path.Cut = nil
	f := serve(t, testdb.URL(t))
	f.record(t, time.Time{}, &finding.Result{Status: finding.Complete, Findings: []*finding.Finding{path}})
	f.withToken().get("/paths").want(t, http.StatusOK, "<span>every Secret</span>", "no single change")
}

func TestNoPathIsNotClaimedWhereNoScanLookedForOne(t *testing.T) {
	serveHistory(t).withToken().get("/paths").want(t, http.StatusOK, "no policy of this name was evaluated")
}

func TestBrowserDrawsAPathWithItsCut(t *testing.T) {
	f := servePath(t)
	b := newBrowser(t)
	b.do(chromedp.Navigate(f.url + "/login#token=" + testToken))
	b.awaitText("h1", "Overview")
	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate(f.url+"/paths"))
		b.await(`[...document.querySelectorAll(".chain li")].map(box => box.className).join() === "entry,,,cut,goal"`)
		b.awaitText("main", markup)
		b.await(`!document.querySelector("main img") && document.documentElement.scrollWidth <= innerWidth`)
	}
}
