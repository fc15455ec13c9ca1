package upgrade

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const versionRule = "version"

type removedAPI struct {
	target   Target
	removals map[schema.GroupVersionKind]removal
}

func newRemovedAPI(target Target) *removedAPI { return &removedAPI{target, removals()} }

func (p *removedAPI) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := p.target.plan(catalog, "removed-api", finding.Rule{
		Name:        versionRule,
		Description: "The target release refuses this API version, so whatever applies the object fails, and holds up the upgrade.",
		Remediation: "Move the manifest, chart or client to the version that the message names. Some fields differ there.",
	})
	target := p.target.minorFor(catalog)
	if p.target > lastPlanned {
		plan.Warnings = []string{fmt.Sprintf("it knows what Kubernetes removes up to 1.%d, and the target is 1.%d; upgrade assay", lastPlanned, target)}
	}
	kinds := map[schema.GroupKind]bool{}
	groups := map[string]bool{}
	for old, r := range p.removals {
		if r.minor > target || r.minor <= catalog.Minor && isMadeByControllers(old.Kind) {
			continue
		}
		for _, group := range []string{old.Group, r.successor.Group} {
			if group != "" {
				kinds[schema.GroupKind{Group: group, Kind: old.Kind}] = true
				groups[group] = true
			}
		}
	}
	plan.Concerns = func(group string) bool { return groups[group] }
	for _, t := range catalog.Types {
		if kinds[t.GroupKind()] {
			judged := policy.NothingWithheld(t, t.Versions[0])
			judged.MetadataOnly = true
			plan.Targets = append(plan.Targets, judged)
		}
	}
	return plan
}

// isMadeByControllers is true for kinds that have no manifest to mend. Once a cluster has stopped
// serving one of their versions, their controllers have moved on.
func isMadeByControllers(kind string) bool {
	return slices.Contains(strings.Fields(`CertificateSigningRequest ControllerRevision CSINode CSIStorageCapacity EndpointSlice Event
		IPAddress Lease PodCertificateRequest ReplicaSet ResourceSlice VolumeAttachment`), kind)
}

func (p *removedAPI) Judge(in *policy.Input) policy.Verdict {
	var items, messages []string
	for _, writer := range lastWrites(in) {
		r, isRemoved := p.removals[schema.FromAPIVersionAndKind(writer.APIVersion, in.Object.Type.Kind)]
		if !isRemoved || r.minor > p.target.minorFor(in.Catalog()) {
			continue
		}
		advice := "use " + r.successor.String()
		if r.successor.Empty() {
			advice = "Pod Security admission takes its place" // PodSecurityPolicy is the only kind that has gone.
		}
		message := fmt.Sprintf("%s is removed in Kubernetes 1.%d; %s", writer.APIVersion, r.minor, advice)
		item := writer.APIVersion
		if writer.Name != "" {
			message = fmt.Sprintf("%s last wrote it as %s, which is removed in Kubernetes 1.%d; %s", writer.Name, writer.APIVersion, r.minor, advice)
			item = writer.Name + ": " + writer.APIVersion
		}
		messages = append(messages, message)
		items = append(items, item)
	}
	if len(items) == 0 {
		return policy.Verdict{}
	}
	slices.Sort(messages)
	return policy.Verdict{Violations: []policy.Violation{{
		Rule: versionRule, Result: finding.Fail, Field: "apiVersion", Items: policy.BoundItems(items), Message: strings.Join(slices.Compact(messages), "; "),
	}}}
}

// lastWrites gives the version that a file is written in, under no name, and the version in which each
// client last wrote. A server's own answer says nothing, as it converts to the version that is asked for.
func lastWrites(in *policy.Input) []snapshot.Manager {
	var writes []snapshot.Manager
	if !in.Catalog().ConvertsVersions {
		writes = append(writes, snapshot.Manager{APIVersion: in.Object.Resource().APIVersion})
	}
	latest := map[string]int64{}
	for _, m := range in.Object.Managers {
		latest[m.Name] = max(latest[m.Name], m.At)
	}
	for _, m := range in.Object.Managers {
		if m.At == latest[m.Name] && !isControlPlane(m.Name) {
			writes = append(writes, m)
		}
	}
	return writes
}

// isControlPlane is true for the clients that are upgraded with the API server.
func isControlPlane(manager string) bool {
	return slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}, manager) ||
		strings.HasPrefix(manager, "api-priority-and-fairness-config-")
}
