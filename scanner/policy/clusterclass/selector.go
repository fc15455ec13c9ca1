package clusterclass

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// templateType is the apiVersion and kind of a selector, or of a reference to a template.
type templateType struct{ apiVersion, kind string }

func typeOf(n node) templateType {
	return templateType{n.field("apiVersion").text(), n.field("kind").text()}
}

func (t templateType) String() string { return t.kind + " (" + t.apiVersion + ")" }

// refersTo reports whether one of the holders has a reference of the wanted type.
func (c *class) refersTo(want templateType, holders ...node) bool {
	return slices.ContainsFunc(holders, func(holder node) bool {
		ref := holder.field(c.ref)
		return ref.exists() && typeOf(ref) == want
	})
}

func (c *class) checkSelector(selector node) {
	want, match := typeOf(selector), selector.field("matchResources")
	infrastructure, controlPlane := match.field("infrastructureCluster"), match.field("controlPlane")
	deployments, pools := match.field("machineDeploymentClass", "names").items(), match.field("machinePoolClass", "names").items()
	if !infrastructure.on() && !controlPlane.on() && len(deployments)+len(pools) == 0 {
		selector.fail(ruleSelector, "matchResources selects nothing")
	}
	if infrastructure.on() && !c.refersTo(want, c.spec.field("infrastructure")) {
		infrastructure.fail(ruleSelector, "the class's infrastructure template is not a %s", want)
	}
	if plane := c.spec.field("controlPlane"); controlPlane.on() && !c.refersTo(want, plane, plane.field("machineInfrastructure")) {
		controlPlane.fail(ruleSelector, "neither the control plane's template nor that of its machines is a %s", want)
	}
	for _, name := range deployments {
		c.checkWorkerName(name, want, "machineDeployments")
	}
	for _, name := range pools {
		c.checkWorkerName(name, want, "machinePools")
	}
}

func (c *class) checkWorkerName(name node, want templateType, workers string) {
	pattern := name.text()
	prefix, suffix, wild := strings.Cut(pattern, "*")
	switch {
	case strings.Contains(suffix, "*"):
		name.fail(ruleSelector, "%q has more than one *", pattern)
		return
	case prefix != "" && suffix != "":
		name.fail(ruleSelector, "%q has a * that is neither first nor last", pattern)
		return
	case wild && len(validation.IsQualifiedName(prefix+"a"+suffix)) > 0:
		name.fail(ruleSelector, "%q cannot match a valid name", pattern)
		return
	}
	for _, worker := range c.spec.field("workers", workers).items() {
		className, refs := worker.field("class").text(), worker.field(c.worker...)
		named := className == pattern || wild && strings.HasPrefix(className, prefix) && strings.HasSuffix(className, suffix)
		if named && c.refersTo(want, refs.field("bootstrap"), refs.field("infrastructure")) {
			return
		}
	}
	name.fail(ruleSelector, "no class in spec.workers.%s named %q has a template that is a %s", workers, pattern, want)
}
