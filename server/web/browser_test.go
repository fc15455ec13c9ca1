package web

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a real Chromium with a profile of its own.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	// The sandbox cannot start as root, or in most containers.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(time.Minute))
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("these tests need Chromium or Chrome on PATH: %v", err)
	}
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// await waits for a condition to hold in a loaded page, through any navigation on the way.
func (b *browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+`)`)); err == nil && holds {
			return
		}
		if time.Now().After(deadline) {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			b.t.Fatalf("never true: %s\n%s", condition, page)
		}
	}
}

func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(`document.querySelector(` + literal(selector) + `).textContent.includes(` + literal(text) + `)`)
}

// signedIn signs in with the token, and waits for the Overview.
func (b *browser) signedIn(f *fixture) *browser {
	b.t.Helper()
	b.do(chromedp.Navigate(f.url+"/login"), chromedp.SendKeys(chromedp.CSS("#token"), testToken+kb.Enter))
	b.awaitText("h1", "Overview")
	return b
}

func literal(text string) string { return string(must(json.Marshal(text))) }

func click(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

func TestBrowserSignsInByTokenFiltersAndOpensAFinding(t *testing.T) {
	f, b := serveHistory(t), newBrowser(t)
	b.do(chromedp.Navigate(f.url+"/findings"), chromedp.SendKeys(chromedp.CSS("#token"), "wrong"+kb.Enter))
	b.awaitText(".alarm", "not this server's token")
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), testToken+kb.Enter))
	b.awaitText("#total", "6 findings")
	b.await(`document.cookie === ""`)

	// By keyboard alone: "/" leads to the search, and Tab to the severity. The driver, unlike a
	// keyboard, types the "/" even though the page has taken it.
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent(kb.Backspace+"shop"+kb.Tab+kb.Enter+kb.Tab+" "), chromedp.Focus(chromedp.CSS(".filters button")), chromedp.KeyEvent(kb.Enter))
	b.await(`location.search === "?search=shop&severity=critical"`)
	b.awaitText("#total", "1 finding")
	b.awaitText("tbody", markup)

	b.do(click("a.name"))
	b.awaitText("#message", markup)
	b.awaitText("#exception", "name: {value: cart}")
	b.await(`document.title.startsWith("privileged on Deployment shop/cart") && !document.querySelector("main img")`)
	b.do(click(`[data-copy="exception"]`))
	b.await(`/Copied|Selected/.test(document.querySelector('[data-copy="exception"]').textContent)`)

	before := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`getComputedStyle(document.body).backgroundColor`)))
	b.do(click("#theme"), chromedp.Reload())
	b.await(`getComputedStyle(document.body).backgroundColor !== ` + literal(before))

	b.do(click(".account button:last-child"))
	b.awaitText("h1", "Sign in")
	b.do(chromedp.Navigate(f.url + "/policies"))
	b.awaitText("h1", "Sign in")
}

func TestBrowserFollowsTheSignInLinkAndFitsAPhone(t *testing.T) {
	f, b := serveHistory(t), newBrowser(t)
	b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(f.url+"/static/icon.svg"))
	must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](`Boolean(location.href = `+literal(f.url+"/login#token="+testToken)+`)`)))
	b.awaitText("h1", "Overview")
	b.await(`location.hash === ""`)
	for _, r := range routes() {
		if strings.HasPrefix(r.path, "/api/") || strings.HasSuffix(r.path, "/export") {
			continue
		}
		b.do(chromedp.Navigate(f.url + address(r, cart().Fingerprint)))
		b.await(`document.querySelector("nav") && document.documentElement.scrollWidth <= 360`)
		// The content security policy would silently drop these.
		b.await(`!document.querySelector("style, [style], script:not([src])")`)
	}
}

func TestBrowserSignsInThroughOIDC(t *testing.T) {
	f, b := serveHistory(t), newBrowser(t)
	b.do(chromedp.Navigate(f.url+"/findings?severity=critical"), click("#oidc"))
	b.awaitText(".account", "dev@example.com")
	b.awaitText("#total", "1 finding")
	b.await(`location.search === "?severity=critical" && !document.documentElement.outerHTML.includes("vault")`)

	f.provider.alter(func(claims map[string]any) { claims["groups"] = []string{"guests"} })
	b.do(chromedp.Navigate(f.url+"/login"), click("#oidc"))
	b.awaitText(".alarm", "The account dev@example.com has no access")
	b.do(chromedp.Navigate(f.url + "/findings"))
	b.awaitText("h1", "Sign in")
}
