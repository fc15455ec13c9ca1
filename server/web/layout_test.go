package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// serveLongNames has names as long as Kubernetes allows, with nowhere to break a line.
func serveLongNames(t *testing.T) (f *fixture, addresses []string) {
	t.Helper()
	f = serve(t, testdb.URL(t))
	long := func(word string, length int) string { return strings.Repeat(word, length)[:length] }
	team, namespace, policy, rule := long("platform", 63), long("payments", 63), long("policy", 100), long("rule", 80)
	object := namespace + "/" + long("reconciler", 200)
	exception := finding.Exception{Name: long("exception", 100), Reason: long("reason", 200), Owner: team, Expires: time.Now().Add(day)}
	objects := func(image string) *stored.Contents {
		return scantest.Stored(t,
			scantest.Object("apps/v1", "Deployment", object+", labels: {team: "+team+"}",
				"spec: {template: {spec: {containers: [{name: "+long("container", 63)+", image: '"+image+"@sha256:"+long("ab", 64)+"'}]}}}"),
			scantest.Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", long(image, 150),
				"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: "+long(image, 120)+"}]"))
	}
	var fingerprint string
	for _, cluster := range []string{long("cluster", 63), "west"} {
		s := chartScan(cluster)
		s.Policies = append(s.Policies,
			finding.Policy{Name: policy, Kind: "ValidatingAdmissionPolicy", State: finding.Evaluated, Source: long("folder", 120), Rules: []finding.Rule{
				{Name: rule, Severity: finding.High, State: finding.Evaluated, Controls: []string{"cis:5.2.2", "pod-security:" + rule}},
			}},
			finding.Policy{Name: policy + "2", Kind: "ValidatingAdmissionPolicy", State: finding.Invalid, Reason: long("reason", 200)})
		worst := s.add(object, policy+"/"+rule, finding.Critical, team)
		worst.Message = long("message", 300)
		worst.Items = []string{long("container", 63)}
		worst.Risk = finding.Risk{Exposure: finding.Internet, Reaches: finding.ClusterAdmin, Steps: 1}
		worst.Origin = finding.Origin{Manager: long("manager", 100), At: time.Now().Add(-30 * day)}
		worst.Path = &finding.Path{
			From: worst.Resource, To: finding.ClusterAdmin, Cut: &finding.Cut{Resource: worst.Resource, Change: "delete it"},
			Steps: []finding.Step{{Step: "load-balancer", Text: worst.Resource.String() + " is open.", Because: []finding.Resource{worst.Resource}}},
		}
		fingerprint = worst.Fingerprint
		s.add(object, "pod-security/privileged", finding.Critical, team).Exception = &exception
		s.Exceptions = []finding.ExceptionUse{{Exception: exception, Matched: 1}}
		s.contents = objects(long("image", 150))
		f.commit(t, s, 20*day)
		s.contents = objects(long("newer", 150))
		worst.Items = append(worst.Items, long("sidecar", 63))
		for i := range 9 {
			s.add(fmt.Sprint(object, i), policy+"/"+rule, finding.Critical, team)
		}
		s.Status = finding.Partial
		s.Gaps = []finding.Gap{{Subject: long("widgets", 100), Reason: long("reason", 200)}}
		f.commit(t, s, time.Minute)
	}
	for _, r := range routes() {
		if !strings.HasPrefix(r.path, "/api/") && !strings.HasSuffix(r.path, "/export") {
			addresses = append(addresses, address(r, fingerprint))
		}
	}
	return f, append(addresses, "/access?since=7d", "/access?verb=get&resource=secrets&name="+rule+"&in="+namespace,
		"/findings?group=rule", "/findings?group=object", "/findings?at=1h&team="+team+"&rule="+rule, "/?all=team&team="+team)
}

// spills names what sticks out of the window or its card, and any text that is squeezed to a sliver.
const spills = `[...document.querySelectorAll("body *")].filter((e) => {
	if (!e.checkVisibility() || e.closest("svg, .unseen")) return false;
	const box = e.getBoundingClientRect(), card = e.parentElement.closest(".card")?.getBoundingClientRect();
	const squeezed = e.matches("td:not(.fit, .n)") && box.width < 80 && /\w{10}/.test(e.innerText);
	return squeezed || box.width > 1 && (box.left < 0 || box.right > Math.min(document.documentElement.clientWidth, card?.right ?? Infinity) + 1);
}).slice(0, 3).map((e) => e.outerHTML.slice(0, 100)).concat(document.documentElement.scrollWidth > innerWidth ? ["the page"] : [])`

func (b *browser) wantNoSpill(what string) {
	b.t.Helper()
	for _, width := range []int64{360, 768, 861, 901, 1024, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		if found := must(chromedp.Run(b.ctx, chromedp.Evaluate[[]string](spills))); len(found) > 0 {
			b.t.Errorf("%.60s at %d px: %q", what, width, found)
		}
	}
}

func TestBrowserFitsLongNamesAtEveryWidth(t *testing.T) {
	f, addresses := serveLongNames(t)
	b := newBrowser(t).signedIn(f)
	for _, path := range addresses {
		b.do(chromedp.Navigate(f.url + path))
		b.wantNoSpill(path)
		for _, list := range []string{"team", "cluster", "namespace"} {
			if len(b.texts("#"+list+"-choice")) > 0 {
				b.run(`document.querySelector("#` + list + `-choice").open = true`)
				b.wantNoSpill(path + " with its list of " + list + "s")
			}
		}
	}
	b.showDocument(f.withToken().get("/findings/export?format=html").body)
	b.wantNoSpill("the HTML export")
}

func (b *browser) showDocument(html string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"))
	b.run(`document.write(` + literal(html) + `); document.close()`)
}
