package web

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

func (b *browser) run(script string) {
	b.t.Helper()
	must(chromedp.Run(b.ctx, chromedp.Evaluate[bool](script+"; true")))
}

// leave does something that loads another page, and waits for that page.
func (b *browser) leave(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.run(`window.left = true; addEventListener("pagehide", () => window.left = false)`)
	b.do(steps...)
	b.await(`!window.left`)
}

// follow clicks the first link within a selector that has a text.
func (b *browser) follow(selector, text string) {
	b.t.Helper()
	link := `[...document.querySelectorAll(` + literal(selector+" a") + `)].find((a) => a.textContent.includes(` + literal(text) + `))`
	b.await(link)
	b.run(link + `.dataset.followed = ""`)
	b.leave(click("[data-followed]"))
}

// toggle ticks or unticks values in a list, and closes it.
func (b *browser) toggle(name string, values ...string) {
	b.t.Helper()
	b.do(click("#" + name + "-choice summary"))
	for _, value := range values {
		b.do(click(`[name="` + name + `"][value="` + value + `"]`))
	}
	b.do(chromedp.KeyEvent(kb.Escape))
}

func (b *browser) apply() { b.t.Helper(); b.leave(click(".filters button")) }

func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[[]string](`[...document.querySelectorAll(`+literal(selector)+`)].map((e) => e.textContent.trim())`)))
}

func (b *browser) want(selector string, texts ...string) {
	b.t.Helper()
	if got := b.texts(selector); !slices.Equal(got, texts) {
		b.t.Errorf("%s: %q, want %q", selector, got, texts)
	}
}

func TestBrowserReviewsFindings(t *testing.T) {
	f := serveFleet(t)
	b := newBrowser(t).signedIn(f)
	step := func(name, path string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.do(chromedp.Navigate(f.url + path))
			test(t)
		})
	}

	step("several values, and Back", "/findings", func(*testing.T) {
		b.toggle("severity", "critical", "high")
		b.want("#severity-choice .chosen", "critical, high")
		b.toggle("team", "team-0", "team-1", "checkout")
		b.apply()
		b.want("#total", "13 findings")
		b.toggle("severity", "high")
		b.toggle("cluster", "west")
		b.do(chromedp.SendKeys(chromedp.CSS("[name=search]"), "app"))
		b.apply()
		b.want("#total", "3 findings")
		b.run(`history.back()`)
		b.awaitText("#total", "13 findings")
		b.await(`document.querySelector("[name=search]").value === ""`)
		b.want("#severity-choice label:has(:checked), #cluster-choice label:has(:checked)", "critical", "high")
		b.want("#severity-choice .chosen, #cluster-choice .chosen", "critical, high", "All")
	})

	step("high+ ticks two", "/findings?severity=high+", func(*testing.T) {
		b.want("#severity-choice label:has(:checked)", "critical", "high")
	})

	step("from a rule to its objects to their findings", "/findings", func(*testing.T) {
		b.follow(".views", "By rule")
		b.want("#total", "122 findings of 3 rules")
		b.want("a.name", "pod-security/hostPorts", "pod-security/privileged", "labels/owner, or team")
		b.want("tbody tr:first-child :is([data-label=objects], [data-label=in], [data-label='owned by'])", "60", "east, west", "10 teams")
		b.follow("tbody", "hostPorts")
		b.want("#total, #position", "120 findings on 60 objects", "1 to 50 of 60")
		b.follow("footer", "Next")
		b.want("#position", "51 to 60 of 60")
		b.follow("tbody", "shop/app-59")
		b.want("td.w28 small", "Deployment · east", "Deployment · west")
	})

	step("an object's worst rule comes first", "/findings?group=object&search=cart", func(*testing.T) {
		b.want("tbody td:nth-child(3)", "pod-security/privileged, labels/owner, or team")
	})

	step("a rule with a comma", "/findings?group=rule", func(*testing.T) {
		b.follow("tbody", "owner, or team")
		b.want("#total, .alarm", "1 finding on 1 object")
	})

	step("sorting and exporting", "/findings?cluster=east&severity=critical,high,info", func(t *testing.T) {
		for heading, cells := range map[string]string{"Object": "a.name", "Rule": "td:nth-child(3) > a"} {
			for _, direction := range []int{1, -1} {
				b.follow("thead", heading)
				if got := b.texts(cells); len(got) != 32 || !slices.IsSortedFunc(got, func(x, y string) int { return direction * strings.Compare(x, y) }) {
					t.Errorf("%s in direction %d: %q", heading, direction, got)
				}
				for _, format := range []string{"csv", "json", "html"} {
					link := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector('.menu a[href*="format=`+format+`"]').getAttribute("href")`)))
					body := f.withToken().get(link).body
					body = body[max(0, strings.Index(body, `<tr class="group">`), strings.Index(body, `"findings"`)):]
					exported := regexp.MustCompile(`app-\d\d|cart`).FindAllString(body, 32)
					if got, want := "shop/"+strings.Join(exported, " shop/"), strings.Join(b.texts("a.name"), " "); got != want {
						t.Errorf("%s has\n%s, and the page\n%s", link, got, want)
					}
				}
			}
		}
		b.follow("thead", "Severity")
		b.follow("thead", "Severity")
		b.want("tbody tr:first-child .severity", "info")
	})

	step("paging", "/findings?sort=-object", func(*testing.T) {
		b.want("#position, footer a", "1 to 50 of 122", "Next")
		b.follow("footer", "Next")
		second := b.texts("td.w28")
		b.follow("footer", "Next")
		b.want("#position, footer a", "101 to 122 of 122", "First", "Previous")
		b.follow("footer", "Previous")
		b.want("td.w28", second...)
		b.follow("footer", "Previous")
		b.want("#position, footer a", "1 to 50 of 122", "First", "Next")
	})

	step("as of a time of day", "/findings?since=7d", func(*testing.T) {
		b.want("#total", "60 findings")
		asOf := func(at time.Time) {
			b.run(fmt.Sprintf(`document.querySelector("[name=at]").value = %q; document.querySelector("[name=time]").value = %q`, at.Format(time.DateOnly), at.Format("15:04")))
			b.apply()
		}
		change := time.Now().UTC().Add(-10 * day)
		asOf(change.Add(5 * time.Minute))
		b.want("#total, a.name", "1 finding", "shop/cart")
		b.follow("header", "since: 7d")
		asOf(change.Add(-5 * time.Minute))
		b.want("#total", "62 findings")
		b.want("#namespace-choice label, #cluster-choice label, #policy-choice label", "east", "old", "shop", "pod-security")

		b.toggle("cluster", "east")
		b.toggle("team", "checkout")
		b.apply()
		b.follow("tbody", "shop/cart")
		b.want(".heading .severity, .timeline b, #exception", "low", "opened:")
		for _, tab := range []string{"Policies", "Exceptions", "Scans", "Clusters", "Overview", "Findings"} {
			b.follow(".top nav", tab)
			b.want("#cluster-choice .chosen", "east")
			b.await(`document.querySelector("[name=time]").value === "` + change.Add(-5*time.Minute).Format("15:04") + `"`)
		}
		b.toggle("namespace", "old")
		b.apply()
		b.follow("tbody", "old/legacy")
		b.awaitText(".heading", "closed since")
		b.awaitText(".heading", "open for 9d")
	})

	step("searching", "/findings", func(*testing.T) {
		for search, want := range map[string]string{"deployment/cart": "2 findings", "Checkout": "1 finding", "über": "1 finding", strings.Repeat("shop ", 20) + "zebra": "0 findings"} {
			b.run(`document.querySelector("[name=search]").value = ` + literal(search))
			b.apply()
			b.want("#total", want)
		}
	})

	step("a rule goes with its policy", "/findings?search=cart", func(*testing.T) {
		b.follow("tbody", "pod-security/privileged")
		b.toggle("cluster", "east")
		b.apply()
		b.awaitText(".chip", "rule: privileged")
		b.toggle("policy", "pod-security", "labels")
		b.apply()
		b.want("#total, .alarm, .chip", "1 finding")
	})
}

func TestACursorWalkStaysAtItsMoment(t *testing.T) {
	f := serve(t, testdb.URL(t))
	f.commit(t, chartScan("east"), time.Hour)
	f.commit(t, chartScan("west"), time.Hour)
	type page struct {
		At       time.Time
		Findings []store.Record
		Next     string
	}
	read := func(query string) (p page) {
		must(0, json.Unmarshal([]byte(f.withToken().get("/api/v1/findings?sort=team&"+query).body), &p))
		return p
	}
	lines := func(p page) (lines []string) {
		for _, r := range p.Findings {
			lines = append(lines, fmt.Sprint(r.Fingerprint, r.Severity, r.Team))
		}
		return lines
	}
	shuffled := func(cluster string, by int) *scan {
		s := chartScan(cluster)
		for i, changed := range s.Findings {
			changed.Severity = finding.Severities()[(i+by)%5]
			changed.Team = fmt.Sprint("team-", (i+3*by)%10)
		}
		s.Findings = s.Findings[by:]
		return s
	}
	// Two scans have begun before the walk, one of them a cluster's first, and commit during it.
	underWay := map[string]*store.Lease{"west": f.begin(t, "west", time.Minute), "north": f.begin(t, "north", time.Minute)}
	want, p := lines(read("limit=1000")), read("limit=25")
	got := lines(p)
	for cluster, lease := range underWay {
		must(lease.Commit(t.Context(), &shuffled(cluster, 1).Result, store.CommitOptions{}))
	}
	var moments []time.Time
	for turn := 1; p.Next != ""; turn++ {
		f.commit(t, shuffled("east", turn), 0)
		p = read("limit=25&cursor=" + p.Next)
		got = append(got, lines(p)...)
		moments = append(moments, p.At)
	}
	if len(want) != 120 || !slices.Equal(got, want) || len(slices.CompactFunc(moments, time.Time.Equal)) != 1 {
		t.Errorf("the walk gives %d findings at %v, and one page gave %d", len(got), moments, len(want))
	}
}

func TestADamagedCursorIsNamed(t *testing.T) {
	c := serveFleet(t).withToken()
	var page struct{ Next string }
	must(0, json.Unmarshal([]byte(c.get("/api/v1/findings?sort=age&limit=1").body), &page))
	for place, values := range map[int][]string{0: {"soon", "2027-13-45"}, 1: {"high", "99999"}, 2: {"\x00"}} {
		for _, value := range values {
			var cursor map[string]any
			must(0, json.Unmarshal(must(base64.RawURLEncoding.DecodeString(page.Next)), &cursor))
			cursor["k"].([]any)[place] = value
			c.get("/api/v1/findings?sort=age&cursor="+base64.RawURLEncoding.EncodeToString(must(json.Marshal(cursor)))).want(t, http.StatusBadRequest, `"parameter":"cursor"`)
		}
	}
}
