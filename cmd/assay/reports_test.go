//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/reports"
	. "github.com/kubeassay/assay/internal/testing/scantest"
)

func TestVulnerabilitiesReachEveryAnswer(t *testing.T) {
	db := newDatabase(t)
	policyReport := Object("openreports.io/v1alpha1", "Report", "shop/r",
		"scope: {apiVersion: apps/v1, kind: StatefulSet, namespace: shop, name: db}, results: [{source: signer, policy: signed, result: fail}, {result: fail}]")
	exposed := Join(Object("v1", "Service", "shop/cart", "spec: {type: LoadBalancer, selector: {app: cart}, ports: [{port: 80}]}"),
		Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "shop",
			"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: shop, name: default}]"))
	files := File(t, append(reports.Sample(), policyReport, exposed)...)
	ask := func(args ...string) output { return assay(t, append(args, "--database-url", db.url)...) }
	ask("scan", "-f", files, "--cluster-name", "prod", "--pod-security", "baseline", "--reports", "trivy,policy-reports").want(t, 1,
		"Configuration: 4; vulnerabilities: 3.", "StatefulSet shop/db, container app (example.com/db:1): there is no report",
		"no gaps, but 1 workload without a vulnerability report", "malformed report: Report shop/r")
	assay(t, "scan", "-f", files, "--reports", "trivy", "--vulnerability-severity", "low").want(t, 1, "CVE-2026-0002")
	assay(t, "scan", "-f", files, "--reports", "grype").want(t, 2, "trivy or policy-reports")
	assay(t, "scan", "-f", files, "--vulnerability-severity", "dire").want(t, 2, "--vulnerability-severity", "not a severity")
	assay(t, "paths", "-f", files).want(t, 0, "Critical vulnerabilities with a fix: CVE-2021-44228.")
	assay(t, "fix", "-f", files, "--reports", "trivy").want(t, 0, "vulnerabilities: another scanner reported it")
	assay(t, "explain", "statefulset/db", "-n", "shop", "-f", files, "--reports", "trivy").want(t, 0, "there is no report")

	ask("findings", "--rule", "CVE-2021-44228").want(t, 0, "StatefulSet shop/cart", "example.com/cart:1", "log4j-core to 2.15.0", "2 of 3 workloads")
	ask("findings", "--category", "configuration").want(t, 0, "4 findings")
	ask("findings", "--category", "cves").want(t, 2, "--category")
	ask("trend", "--by", "category", "-o", "csv").want(t, 0, "vulnerabilities,3", "configuration,4")
	ask("images").want(t, 0, "1 critical, 1 high, 1 low", "no report")
	ask("coverage").want(t, 0, "prod: StatefulSet shop/db, container app", "prod: Report shop/r: result 2 names no policy")
	ask("report", "--framework", "soc2", "--since", "1h").want(t, 0, "also counted under their controls: 1 critical, 2 high", "Findings: 7 opened")
	ask("report", "--framework", "cis", "--since", "1h").want(t, 0, "counted apart: 1 critical, 2 high; 0 overdue, 0 excepted, 0 fixed", "Findings: 4 opened")
	stored := ask("scan", "--stored", "prod", "--pod-security", "baseline", "--reports", "trivy").want(t, 1, "3 findings", "reports are not stored")
	if strings.Contains(stored.stdout, "CVE-") {
		t.Errorf("stored objects gave vulnerabilities:\n%s", stored.stdout)
	}

	server := serve(t, "--no-scan", "--database-url", db.url)
	Eventually(t, server.isReady)
	fingerprintOf := func(rule string) string {
		return db.query(`SELECT fingerprint FROM assay_v1.open_findings WHERE rule = '` + rule + `'`)[0]
	}
	for path, texts := range map[string][]string{
		"/":                                {`id="categories"`, "2 of 3 workloads"},
		"/?category=vulnerabilities":       {"3 open", "Show both"},
		"/findings?category=configuration": {"4 findings"},
		"/findings/" + fingerprintOf("CVE-2021-44228"): {`href="https://example.com/cve-2021-44228"`, "example.com/cart:1"},
		"/findings/" + fingerprintOf("CVE-2026-0001"):  {"&lt;img src=x"},
		"/images":                    {"1 critical, 1 high, 1 low"},
		"/scans":                     {"example.com/db:1", "Malformed reports in prod"},
		"/api/v1/images?search=cart": {`"vulnerabilities":{"critical":1,"high":1,"medium":0,"low":1,"unknown":0,"current":true}`},
		"/api/v1/images/unreported":  {`"vulnerabilityReports":{"workloads":3,"current":2}`, `"image":"example.com/db:1"`},
	} {
		body := server.page(path)
		output{stdout: body}.want(t, 0, texts...)
		if strings.Contains(body, reports.Markup) || strings.Contains(body, "javascript:") {
			t.Errorf("%s has a report's markup or script", path)
		}
	}
}

func (s *runningServer) isReady() error {
	if status, body := s.get("/readyz"); status != http.StatusOK {
		return fmt.Errorf("it is not ready: %s", body)
	}
	return nil
}

func (s *runningServer) page(path string) string {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	request.Header.Set("Authorization", "Bearer a-token-of-ample-length")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
