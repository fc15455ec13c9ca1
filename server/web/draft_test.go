package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestBrowserDraftsForALongListAndRenews(t *testing.T) {
	f := serve(t, testdb.URL(t))
	s := scanOf("east")
	for i := range mostShown + 1 {
		s.add(fmt.Sprint("shop/app-", i), "pod-security/hostPorts", finding.High, "checkout").Items = []string{fmt.Sprint("port ", i)}
	}
	s.add("shop/broken", "labels/owner, or team", finding.Low, "checkout").Result = finding.Error
	ending := finding.Exception{Name: "ending", Reason: "why", Expires: time.Now().Add(day)}
	s.add("shop/agent", "pod-security/privileged", finding.High, "search").Exception = &ending
	s.Exceptions = []finding.ExceptionUse{{Exception: ending, Matched: 1}}
	f.commit(t, s, time.Minute)

	b := newBrowser(t).signedIn(f)
	b.do(chromedp.Navigate(f.url + "/findings?group=rule&sort=-count&severity=high,low"))
	b.follow(".heading", "Draft exceptions")
	b.want("#total, [data-copy]", "201 exceptions for 201 findings")
	b.await(`document.querySelectorAll(".note").length === 2 && document.querySelector("[name=owner]").value === "checkout"`)
	if file := f.withToken().get("/exceptions/draft/export").body; strings.Count(file, "kind: AuditException") != 201 {
		t.Errorf("the file is:\n%.500s", file)
	}

	b.do(chromedp.SendKeys(chromedp.CSS("[name=reason]"), "Known ports"))
	b.run(`document.querySelector("[name=expires]").value = "2020-01-01"`)
	b.apply()
	b.awaitText("main", "2020-01-01 has passed")
	b.follow("main", "Go on without it")
	b.awaitText("#draft", "reason: Known ports")
	b.follow(".heading", "Back to the findings")
	b.want("#severity-choice .chosen", "high, low")
	b.follow("thead", "Rule")
	b.follow("tbody", "shop/broken")
	b.want("#exception")

	b.follow(".top nav", "Exceptions")
	b.follow("tbody", "ending")
	b.follow(".heading", "Draft exceptions")
	b.want("#total", "1 exception for 1 finding")

	f.member("cn=search,ou=groups").get("/api/v1/exceptions/draft").want(t, http.StatusOK, `"counts":{"findings":0,"excepted":1,"errors":0},"exceptions":[]`)
}
