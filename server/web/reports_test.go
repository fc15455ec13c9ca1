package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kubeassay/assay/report"
)

func TestBrowserOpensAReportForAScopeAndAPeriod(t *testing.T) {
	f := serveHistory(t)
	b := newBrowser(t).signedIn(f)
	b.follow("nav", "Reports")
	b.toggle("namespace", "shop")
	b.do(chromedp.SendKeys(chromedp.CSS(`[name="since"]`), "30d"))
	b.leave(click(`#framework-pci [value="html"]`))
	b.awaitText("h1", "PCI DSS")
	b.awaitText(".scope", "only for the namespace shop")
	b.awaitText(".alarm", "prod has 2 breaks in its scans")
	b.awaitText("main", "legacy-ports")
	b.await(`!document.body.innerText.includes("vault-exception")`)
	// The pages' own content security policy would drop the document's styles.
	b.await(`getComputedStyle(document.querySelector(".tag")).textTransform === "uppercase"`)
}

func TestReportsCanBeDownloaded(t *testing.T) {
	c := serveHistory(t).withToken()
	got := c.get("/reports/soc2/export?format=csv&team=checkout")
	got.want(t, http.StatusOK, "the team checkout", "CC6.1")
	if disposition := got.header.Get("Content-Disposition"); !strings.HasPrefix(disposition, `attachment; filename="assay-soc2-`) {
		t.Errorf("Content-Disposition: %s", disposition)
	}
	c.get("/api/v1/reports/cis?since=30d").want(t, http.StatusOK, `"framework": "cis"`, `"breaks"`)
	c.get("/api/v1/reports/cis?since="+report.Day(time.Now())+"&at=2d").want(t, http.StatusBadRequest, `"parameter":"since"`)
	c.get("/api/v1/reports/"+url.PathEscape("../../report/evidence/frameworks/cis.yaml")).want(t, http.StatusBadRequest, `"parameter":"framework"`)
}

func TestBrowserFitsReportsAtEveryWidth(t *testing.T) {
	f, _ := serveLongNames(t)
	b := newBrowser(t).signedIn(f)
	for _, name := range []string{"cis", "pod-security"} { // The second has the longest ids.
		b.do(chromedp.Navigate(f.url + "/reports/" + name + "/export?since=30d&team=" + strings.Repeat("platform", 8)[:63]))
		b.awaitText("main", "The period in")
		b.awaitText("main", "messagemessage")
		b.wantNoSpill(name)
	}
}
