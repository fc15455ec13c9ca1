package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
	"github.com/kubeassay/assay/store"
)

const day = 24 * time.Hour

// scan is a result that is being put together for one cluster.
type scan struct {
	finding.Result
	cluster  string
	contents *stored.Contents
}

func scanOf(cluster string) *scan {
	rules := func(names ...string) (rules []finding.Rule) {
		for _, name := range names {
			rules = append(rules, finding.Rule{Name: name, Severity: finding.High, State: finding.Evaluated, Judged: 9})
		}
		return rules
	}
	return &scan{cluster: cluster, Result: finding.Result{
		Status: finding.Complete, Proof: func(finding.Open) finding.CloseReason { return finding.Fixed },
		Policies: []finding.Policy{
			{Name: "pod-security", Kind: "PodSecurity", State: finding.Evaluated, Matched: 9, Rules: rules("privileged", "hostPorts")},
			{Name: "labels", Kind: "AuditPolicy", State: finding.Evaluated, Matched: 9, Rules: rules("owner, or team")},
		},
	}}
}

// add takes NAMESPACE/NAME and POLICY/RULE.
func (s *scan) add(object, rule string, severity finding.Severity, team string) *finding.Finding {
	f := &finding.Finding{Result: finding.Fail, Severity: severity, Team: team, Message: "breaks " + rule}
	f.Resource = finding.Resource{APIVersion: "apps/v1", Kind: "Deployment"}
	f.Resource.Namespace, f.Resource.Name, _ = strings.Cut(object, "/")
	f.Policy, f.Rule, _ = strings.Cut(rule, "/")
	f.PolicyKind = s.Policies[slices.IndexFunc(s.Policies, func(p finding.Policy) bool { return p.Name == f.Policy })].Kind
	f.Fingerprint = f.Key().Fingerprint(s.cluster)
	s.Findings = append(s.Findings, f)
	return f
}

func (f *fixture) begin(t *testing.T, cluster string, ago time.Duration) *store.Lease {
	t.Helper()
	lease := must(f.db.Acquire(t.Context(), store.LeaseRequest{ClusterUID: cluster, Name: cluster, Backdate: time.Now().Add(-ago), Wait: true}))
	t.Cleanup(lease.Release)
	return lease
}

func (f *fixture) commit(t *testing.T, s *scan, ago time.Duration) {
	t.Helper()
	must(f.begin(t, s.cluster, ago).Commit(t.Context(), &s.Result, store.CommitOptions{Prune: true, Contents: scantest.Ready(s.contents)}))
}

// chartScan has 60 Deployments that break one rule, with severities and teams in turn.
func chartScan(cluster string) *scan {
	s := scanOf(cluster)
	for i := range 60 {
		s.add(fmt.Sprintf("shop/app-%02d", i), "pod-security/hostPorts", finding.Severities()[i%4], fmt.Sprint("team-", i%10))
	}
	return s
}

// serveFleet has the same chart in east and west. In east, old/legacy was fixed ten days ago, and
// shop/cart then went from low to critical and broke a second policy.
func serveFleet(t *testing.T) *fixture {
	t.Helper()
	f := serve(t, testdb.URL(t))
	before := chartScan("east")
	before.add("old/legacy", "pod-security/privileged", finding.High, "disbanded")
	before.add("shop/cart", "pod-security/privileged", finding.Low, "checkout")
	f.commit(t, before, 20*day)
	now := chartScan("east")
	now.add("shop/cart", "pod-security/privileged", finding.Critical, "checkout").Message = "Über-rights"
	now.add("shop/cart", "labels/owner, or team", finding.Info, "")
	f.commit(t, now, 10*day)
	f.commit(t, now, time.Minute)
	f.commit(t, chartScan("west"), time.Minute)
	return f
}

func TestALongSearchSaysThatItsTotalIsNotExact(t *testing.T) {
	t.Parallel()
	f := serve(t, testdb.URL(t))
	s := scanOf("east")
	for i := range 1001 {
		s.add(fmt.Sprintf("shop/app-%04d", i), "pod-security/hostPorts", finding.High, "checkout")
	}
	f.commit(t, s, time.Minute)
	c := f.withToken()
	first := c.get("/findings?search=app")
	first.want(t, http.StatusOK, ">More than 1,000 findings<", ">1 to 50<")
	cursor := regexp.MustCompile(`cursor=[\w-]+`).FindString(first.body)
	c.get("/findings?search=app&"+cursor).want(t, http.StatusOK, ">More than 1,000 findings<", ">51 to 100<", "app-0050", `value="checkout"`)
	c.get("/findings?search=app-0").want(t, http.StatusOK, ">1,000 findings<", ">1 to 50 of 1,000<", "1,000 high")
	c.get("/findings?team=checkout").want(t, http.StatusOK, ">1,001 findings<")
}
