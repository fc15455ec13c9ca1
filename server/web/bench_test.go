package web

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/kubeassay/assay/internal/testing/testdb"
)

// BenchmarkFleet requests pages and API calls over HTTP. The team, namespace and policy that it filters by are the largest.
func BenchmarkFleet(b *testing.B) { testdb.EachFleet(b, benchmarkRequests) }

func benchmarkRequests(b *testing.B, url string) {
	f := serve(b, testdb.Reader(b, url))
	everyone, team := f.withToken(), f.member("shop-devs")
	finding := regexp.MustCompile(`/findings/[0-9a-f]{32}`).FindString(team.get("/findings?namespace=shop").body)
	cursor := regexp.MustCompile(`cursor=[\w-]+`).FindString(everyone.get("/findings").body)
	for _, request := range []struct {
		name, path string
		client     *client
	}{
		{"overview", "/", everyone},
		{"overview-year", "/?since=1y", everyone},
		{"overview-cluster", "/?cluster=cluster-01", everyone},
		{"overview-team", "/", team},
		{"findings", "/findings", everyone},
		{"findings-second-page", "/findings?" + cursor, everyone},
		{"findings-team", "/findings", team},
		{"findings-namespace", "/findings?namespace=shop&sort=oldest", everyone},
		{"findings-overdue", "/findings?state=overdue", everyone},
		{"findings-by-rule", "/findings?sort=rule", everyone},
		{"findings-by-policy", "/findings?sort=policy", everyone},
		{"findings-search", "/findings?search=gateway+latest", everyone},
		{"findings-search-common", "/findings?search=container", everyone},
		{"findings-search-two-common", "/findings?search=deployment+container", everyone},
		{"findings-search-one-rule", "/findings?search=latest", everyone},
		{"findings-search-no-match", "/findings?search=zebra", everyone},
		{"findings-as-of", "/findings?at=180d", everyone},
		{"finding", finding, everyone},
		{"policies", "/policies", everyone},
		{"policies-team", "/policies", team},
		{"exceptions", "/exceptions", everyone},
		{"scans", "/scans", everyone},
		{"clusters", "/clusters", everyone},
		{"api-findings", "/api/v1/findings", everyone},
		{"api-findings-team", "/api/v1/findings", team},
		{"api-findings-as-of", "/api/v1/findings?at=180d", everyone},
		{"api-findings-search", "/api/v1/findings?search=gateway+latest", everyone},
		{"api-priorities", "/api/v1/priorities", everyone},
		{"api-trend", "/api/v1/trend", everyone},
		{"api-trend-year", "/api/v1/trend?since=1y", everyone},
		{"api-trend-year-policy", "/api/v1/trend?since=1y&policy=pod-security", everyone},
		{"api-trend-year-by-team", "/api/v1/trend?since=1y&by=team", everyone},
		{"api-scans", "/api/v1/scans", everyone},
		{"api-policies", "/api/v1/policies", everyone},
		{"export-cluster", "/findings/export?cluster=cluster-01&format=csv", everyone},
	} {
		b.Run(request.name, func(b *testing.B) {
			request.client.get(request.path) // The first request warms the database's cache.
			for b.Loop() {
				request.client.get(request.path).want(b, http.StatusOK)
			}
		})
	}
}
