// Package intake takes in the results that other scanners leave in a cluster: Trivy Operator's
// VulnerabilityReports, and PolicyReports. A report that is missing proves nothing, so a finding
// closes only once a later report clears each place where it was seen.
package intake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// The names by which users choose reports.
const (
	Trivy         = "trivy"
	PolicyReports = "policy-reports"
)

// Names lists the kinds of report.
func Names() []string { return []string{Trivy, PolicyReports} }

// Options say which reports to take in.
type Options struct {
	Reports []string
	// LeastSeverity is the lowest at which a vulnerability becomes a finding. The default is high.
	LeastSeverity string
}

// Policies returns a policy for each kind of report that is named.
func (o Options) Policies() ([]policy.Policy, error) {
	for _, name := range o.Reports {
		if !slices.Contains(Names(), name) {
			return nil, fmt.Errorf("--reports: %q is not a kind of report: use %s", name, strings.Join(Names(), " or "))
		}
	}
	least, err := o.leastSeverity()
	if err != nil {
		return nil, fmt.Errorf("--vulnerability-severity: %w", err)
	}
	var policies []policy.Policy
	if slices.Contains(o.Reports, Trivy) {
		policies = append(policies, policy.FromAnalysis(NewVulnerabilities(least)))
	} else if o.LeastSeverity != "" {
		return nil, fmt.Errorf("--vulnerability-severity has no effect on this policy set; add --reports %s", Trivy)
	}
	if slices.Contains(o.Reports, PolicyReports) {
		policies = append(policies, policy.FromAnalysis(&results{seed: maphash.MakeSeed()}))
	}
	return policies, nil
}

func (o Options) leastSeverity() (finding.Severity, error) {
	return finding.ParseSeverity(cmp.Or(o.LeastSeverity, string(finding.High)))
}

// Describe notes the options in the record of an audit.
func (o Options) Describe(audit *finding.Audit) {
	audit.Reports = slices.Compact(slices.Sorted(slices.Values(o.Reports)))
	if slices.Contains(o.Reports, Trivy) {
		audit.VulnerabilitySeverity, _ = o.leastSeverity() // Policies has checked it.
	}
}

// Resources lists the reports and the workloads that are read, where a cluster serves the reports.
func (o Options) Resources() (resources []schema.GroupResource) {
	var kinds []schema.GroupKind
	if slices.Contains(o.Reports, Trivy) {
		kinds = append(kinds, vulnerabilityReportKind())
	}
	if slices.Contains(o.Reports, PolicyReports) {
		kinds = append(kinds, policyReportKinds()...)
	}
	if kinds != nil {
		kinds = append(kinds, workloadKinds()...)
	}
	for _, kind := range kinds {
		resources = append(resources, schema.GroupResource{Group: kind.Group, Resource: strings.ToLower(kind.Kind) + "s"})
	}
	return resources
}

// planFor looks up the reports of some kinds, and the workloads and namespaces that they speak of.
func planFor(source string, described finding.Policy, catalog *snapshot.Catalog, summarizer snapshot.Summarizer, kinds ...schema.GroupKind) policy.Plan {
	described.State = finding.Evaluated
	plan := policy.Plan{Policy: described, Relay: &policy.Relay{Source: source, Idle: true}}
	plan.Concerns = func(group string) bool {
		return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool { return kind.Group == group })
	}
	for _, kind := range kinds {
		if t := catalog.Kind(kind.Group, kind.Kind); t != nil {
			plan.Lookups = append(plan.Lookups, policy.Lookup{Type: t, Version: t.Versions[0], Local: true, Summarizer: summarizer})
			plan.Relay.Idle = false
		}
	}
	if plan.Relay.Idle {
		return plan
	}
	if catalog.Withholds {
		described.State = finding.NotAuditable
		described.Reason = "other scanners' reports are not stored; 'assay findings' has what they found"
		return policy.Plan{Policy: described}
	}
	for _, t := range workloadTypes(catalog) {
		plan.Lookups = append(plan.Lookups, policy.Lookup{Type: t, Version: t.Versions[0], Local: true})
	}
	return plan
}

// read returns the objects of a lookup in the scanned namespaces, and whether all could be read.
func read(world *policy.World, lookup policy.Lookup) (objects []*snapshot.Object, whole bool) {
	namespaces := world.Record.Namespaces
	if len(namespaces) == 0 || !lookup.Type.Namespaced {
		namespaces = []string{""}
	}
	whole = true
	for _, namespace := range namespaces {
		table := world.Snapshot.Table(lookup.Need(namespace))
		if table == nil || table.Err != nil {
			whole = false
			continue
		}
		objects = append(objects, table.In(namespace)...)
	}
	return objects, whole
}

// readReports returns the summary of each report, and whether those are all that the source has.
func readReports[Summary any](world *policy.World, plan policy.Plan, cache *byObject[*Summary]) (summaries []*Summary, whole bool) {
	whole = true
	for group := range world.Snapshot.Catalog.FailedGroups {
		whole = whole && !plan.Concerns(group)
	}
	for _, lookup := range plan.Lookups {
		if lookup.Summarizer == nil {
			continue
		}
		objects, all := read(world, lookup)
		whole = whole && all
		for _, object := range objects {
			summary, isSummarized := object.Summary.(*Summary)
			if !isSummarized {
				summary = cache.get(object, func() *Summary { return summarize(object, lookup.Summarizer).(*Summary) })
			}
			summaries = append(summaries, summary)
		}
	}
	return summaries, whole
}

// summarize is for a report that was read whole: from a file, or because a policy judges it.
func summarize(object *snapshot.Object, summarizer snapshot.Summarizer) any {
	content, _ := object.Content()      // One that cannot be decoded is empty, and so counts as malformed.
	encoded, _ := json.Marshal(content) // It came from JSON.
	_, summary := summarizer.Summarize(encoded)
	return summary
}

// byObject keeps what was worked out from each object, for as long as every scan asks for it.
type byObject[Value any] struct{ earlier, now map[*snapshot.Object]Value }

// nextScan forgets the objects that the last scan did not ask for.
func (c *byObject[Value]) nextScan() {
	c.earlier = c.now
	c.now = make(map[*snapshot.Object]Value, len(c.earlier))
}

func (c *byObject[Value]) get(object *snapshot.Object, compute func() Value) Value {
	value, known := c.now[object]
	if known {
		return value
	}
	value, known = c.earlier[object]
	if !known {
		value = compute()
	}
	c.now[object] = value
	return value
}
