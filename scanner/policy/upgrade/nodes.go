package upgrade

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const kubeletRule = "kubelet"

type nodeVersion struct{ target Target }

func (p nodeVersion) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := p.target.plan(catalog, "node-version", finding.Rule{
		Name:        kubeletRule,
		Description: "Kubernetes does not support a kubelet that is more than three releases behind the API server.",
		Remediation: "Upgrade or replace the node before the control plane.",
	})
	plan.Concerns = func(group string) bool { return group == "" }
	if node := catalog.Kind("", "Node"); node != nil {
		reads := &fields.Set{}
		reads.Field("status", "nodeInfo", "kubeletVersion")
		plan.Targets = []policy.Target{{Type: node, Version: node.Versions[0], VerdictFields: reads}}
	}
	return plan
}

func (p nodeVersion) Judge(in *policy.Input) policy.Verdict {
	reported := fields.At[string](in.Content(), "status", "nodeInfo", "kubeletVersion")
	if reported == "" {
		return policy.Miss("it has not reported its kubelet's version")
	}
	kubelet, err := version.ParseGeneric(reported)
	if err != nil || kubelet.Major() != 1 {
		return policy.Failed(errors.New("status.nodeInfo.kubeletVersion is not a version of Kubernetes"))
	}
	target := p.target.minorFor(in.Catalog())
	oldest := oldestKubeletFor(target)
	if int(kubelet.Minor()) >= oldest {
		return policy.Verdict{}
	}
	return policy.Verdict{Violations: []policy.Violation{{
		Rule: kubeletRule, Result: finding.Fail, Field: "status.nodeInfo.kubeletVersion",
		Message: fmt.Sprintf("its kubelet is 1.%d, and Kubernetes 1.%d needs at least 1.%d", kubelet.Minor(), target, oldest),
	}}}
}

// oldestKubeletFor follows Kubernetes' version skew policy, which allowed only two releases until 1.28.
func oldestKubeletFor(minor int) int {
	if minor < 28 {
		return minor - 2
	}
	return minor - 3
}
