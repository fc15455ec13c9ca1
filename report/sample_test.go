package report

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

func noon() time.Time { return time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC) }

func sampleFinding(severity finding.Severity, rule, name string) *finding.Finding {
	f := &finding.Finding{
		Policy: "pod-security", PolicyKind: "PodSecurity", Rule: rule, Result: finding.Fail, Severity: severity,
		Message:     fmt.Sprintf(`container %q must not set securityContext.%s=true`, name, rule),
		Remediation: "Remove securityContext." + rule + ", or set it to false, in each container of the pod template.",
		Resource:    finding.Resource{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name},
		Team:        "checkout", Pods: 3, Controls: []string{"cis:5.2.2"},
	}
	f.Fingerprint = f.Key().Fingerprint("uid")
	return f
}

// sampleResult has one of everything that a format has to show.
func sampleResult() *finding.Result {
	agents := finding.Exception{Name: "node-agents", Reason: "The node agent needs host access.", Owner: "platform", Expires: noon().AddDate(0, 0, 5)}
	cart, agent := sampleFinding(finding.Critical, "privileged", "cart"), sampleFinding(finding.Critical, "privileged", "agent")
	cart.Location = &finding.Location{File: "deploy/shop cart.yaml", Line: 12}
	cart.Patch = []finding.Operation{{Op: "remove", Path: "/spec/template/spec/containers/0/securityContext/privileged"}}
	agent.Exception = &agents
	broken := sampleFinding(finding.Low, "owner", "web")
	broken.Policy, broken.PolicyKind, broken.Result, broken.Message = "labels", "AuditPolicy", finding.Error, "no such key: labels"
	return &finding.Result{
		Cluster: "prod-eu", Status: finding.Partial, Objects: 1276, StartedAt: noon().Add(-time.Second), FinishedAt: noon(),
		Policies: []finding.Policy{
			{Name: "pod-security", Kind: "PodSecurity", State: finding.Evaluated, Matched: 1250, Failed: 3, Rules: []finding.Rule{
				{Name: "privileged", Severity: finding.Critical, State: finding.Evaluated, Description: "A privileged container owns its node.", Judged: 1250},
				{Name: "hostPorts", Severity: finding.High, State: finding.Evaluated, Judged: 1250},
				{Name: "images", State: finding.Unsupported, Reason: "verifies image signatures"},
			}},
			{Name: "no-scale-down", Kind: "ValidatingAdmissionPolicy", State: finding.NotAuditable, Reason: "matches only deployments/scale"},
		},
		Gaps:     []finding.Gap{{Subject: "cronjobs.batch", Reason: "list is forbidden for this account"}},
		Excluded: []string{"secrets"}, Warnings: []string{"web.yaml:3: unknown field spec.replica"},
		Exceptions:        []finding.ExceptionUse{{Exception: agents, Matched: 1}, {Exception: finding.Exception{Name: "old-batch"}}},
		IgnoredExceptions: 2, Skipped: 4,
		Findings: []*finding.Finding{agent, cart, sampleFinding(finding.Medium, "allowPrivilegeEscalation", "cart"), broken},
	}
}

// manyFindings spreads n findings over 20 rules, in the order of finding.Compare.
func manyFindings(n int) *finding.Result {
	result := sampleResult()
	result.Findings = nil
	for i := range n {
		rule := i * 20 / n
		result.Findings = append(result.Findings, sampleFinding(finding.Severities()[rule/4], fmt.Sprintf("rule%02d", rule), fmt.Sprintf("app-%06d", i)))
	}
	return result
}

// stored turns a result into what a store would answer, ending with the given error if any.
func stored(result *finding.Result, failure error, scans ...coverage.Scan) *Report {
	return FromHistory(History{At: noon(), Coverage: coverage.Assess(scans, coverage.Question{}), Findings: func(yield func(Entry, error) bool) {
		for _, f := range result.Findings {
			if !yield(Entry{Finding: f, Cluster: result.Cluster, OpenedAt: noon().AddDate(0, 0, -9), FirstOpenedAt: noon().AddDate(0, 0, -9)}, nil) {
				return
			}
		}
		if failure != nil {
			yield(Entry{}, failure)
		}
	}})
}

func render(t testing.TB, name string, r *Report, options Options) string {
	t.Helper()
	format, err := ParseFormat(name)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := format.Write(&out, r, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
