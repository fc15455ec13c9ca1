package priority

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/finding"
)

func on(name string, severity finding.Severity, risk finding.Risk) *finding.Finding {
	return &finding.Finding{Policy: "p", Fingerprint: name + string(severity), Severity: severity, Risk: risk, Resource: finding.Resource{Kind: "Deployment", Name: name}}
}

func TestTheOrderFollowsTheFactsWhateverOrderFindingsComeIn(t *testing.T) {
	path := on("path", finding.High, finding.Risk{Exposure: finding.Network, Reaches: finding.Secrets, Steps: 5})
	path.Rule = "exposed-to-secrets"
	path.Path = &finding.Path{}
	excepted := on("excepted", finding.Critical, finding.Risk{Exposure: finding.Internet})
	excepted.Exception = &finding.Exception{}
	findings := []*finding.Finding{
		path, excepted,
		on("public", finding.High, finding.Risk{Exposure: finding.Internet}),
		on("near", finding.High, finding.Risk{Reaches: finding.ClusterAdmin, Steps: 1}),
		on("far", finding.Critical, finding.Risk{Reaches: finding.ClusterAdmin, Steps: 4}),
		on("far", finding.Low, finding.Risk{Reaches: finding.ClusterAdmin, Steps: 4}),
		on("node", finding.Critical, finding.Risk{Reaches: finding.Node, Steps: 2}),
		on("a-tie", finding.Critical, finding.Risk{}),
		on("b-tie", finding.Critical, finding.Risk{}),
		on("mild", finding.Medium, finding.Risk{Exposure: finding.Internet}),
	}
	want := []string{
		"path: exposed to the network and reaches every Secret in 5 steps; 1 high finding (exposed-to-secrets)",
		"public: exposed to the internet; 1 high finding (p)",
		"near: reaches cluster-admin in 1 step; 1 high finding (p)",
		"far: reaches cluster-admin in 4 steps; 2 findings, led by p (critical)",
		"node: reaches root on a node in 2 steps; 1 critical finding (p)",
		"a-tie: 1 critical finding (p)",
		"b-tie: 1 critical finding (p)",
		"mild: exposed to the internet; 1 medium finding (p)",
	}
	rapid.Check(t, func(t *rapid.T) {
		var ranker Ranker
		for _, f := range rapid.Permutation(findings).Draw(t, "findings") {
			ranker.Add("", f, time.Time{})
		}
		var got []string
		for _, p := range ranker.Top(Most) {
			got = append(got, p.Resource.Name+": "+p.Why)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}
