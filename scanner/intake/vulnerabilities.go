package intake

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Vulnerabilities is the policy that takes in VulnerabilityReports.
type Vulnerabilities struct {
	leastSeverity finding.Severity
	seed          maphash.Seed

	mutex      sync.Mutex
	containers containerReader
	reports    byObject[*imageReport]
}

// NewVulnerabilities makes findings of the advisories that have at least a severity.
func NewVulnerabilities(leastSeverity finding.Severity) *Vulnerabilities {
	return &Vulnerabilities{leastSeverity: leastSeverity, seed: maphash.MakeSeed(), containers: newContainerReader()}
}

// Plan reads VulnerabilityReports, and nothing else of Trivy's.
func (v *Vulnerabilities) Plan(catalog *snapshot.Catalog) policy.Plan {
	described := finding.Policy{Name: finding.VulnerabilitiesPolicy, Kind: finding.VulnerabilityKind}
	return planFor(Trivy, described, catalog, imageSummarizer{v.leastSeverity}, vulnerabilityReportKind())
}

func vulnerabilityReportKind() schema.GroupKind {
	return schema.GroupKind{Group: trivyGroup, Kind: finding.VulnerabilityKind}
}

// Analyse matches each report to the containers that run its image now.
func (v *Vulnerabilities) Analyse(world *policy.World) *policy.Conclusion {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.containers.cache.nextScan()
	v.reports.nextScan()
	plan := v.Plan(world.Snapshot.Catalog)
	if plan.Relay == nil {
		return &policy.Conclusion{}
	}
	reports, whole := readReports(world, plan, &v.reports)
	scanned := &scannedImages{byOwner: map[ownerKey][]running{}}
	c := &policy.Conclusion{Relayed: &policy.Relayed{Prove: scanned.prove}}
	covered := &finding.VulnerabilityCoverage{LeastSeverity: v.leastSeverity}
	if earlier := world.Record.Intake.Vulnerabilities; earlier != nil {
		covered.DueAt = earlier.DueAt
		covered.GoneSince = earlier.GoneSince
	}
	if plan.Relay.Idle && covered.DueAt.IsZero() {
		return c
	}
	c.Relayed.Intake.Vulnerabilities = covered
	all := workloadsOf(world)
	if whole && (len(all.ordered) > 0 || !all.whole) {
		c.Gaps = stopped(covered, reports, plan.Relay.Idle, world.Now)
	}
	scanned.whole = all.whole
	byOwner := fileReports(world, reports, c)
	described := plan.Policy
	hasReport := map[string]bool{}
	for _, w := range all.ordered {
		containers := v.runningIn(w)
		match(containers, byOwner[keyOf(w.resource)], world.Now)
		scanned.byOwner[keyOf(w.resource)] = containers
		count(covered, w, containers, world)
		hasReport[w.resource.Namespace] = hasReport[w.resource.Namespace] || slices.ContainsFunc(containers, func(r running) bool { return r.reports != nil })
		if slices.ContainsFunc(containers, running.isVulnerable) {
			described.Failed++
			c.Relayed.Owners = append(c.Relayed.Owners, policy.RelayedOwner{
				Owner: w.resource, Members: current(w.members), Version: v.versionOf(containers),
				Findings: func() []*finding.Finding { return findingsOf(containers, wordingOf(world)) },
			})
		}
	}
	described.Matched = covered.Current
	for namespace, reported := range hasReport {
		if !reported && namespace != "" {
			described.PassedOver = append(described.PassedOver, namespace)
		}
	}
	slices.Sort(described.PassedOver)
	c.Relayed.Policies = []finding.Policy{described}
	return c
}

// filedReport is a report and the object that it was made for.
type filedReport struct {
	*imageReport
	subject *snapshot.Object
}

// fileReports gives each top owner its reports. One whose workload is gone is about to go too.
func fileReports(world *policy.World, reports []*imageReport, c *policy.Conclusion) map[ownerKey][]filedReport {
	groups := map[string]string{}
	for _, w := range snapshot.Workloads() {
		groups[w.Kind] = w.Group
	}
	byOwner := map[ownerKey][]filedReport{}
	var broken malformed
	orphans := 0
	for _, r := range reports {
		if r.problem != "" {
			broken.add(r.resource, r.problem)
		}
		group, isWorkload := groups[r.kind]
		subject, _ := world.Find(schema.GroupKind{Group: group, Kind: r.kind}, r.resource.Namespace, r.name)
		if !isWorkload || subject == nil || r.uid != "" && subject.UID != "" && r.uid != subject.UID {
			orphans++
			continue
		}
		owner := keyOf(world.TopOwner(subject))
		byOwner[owner] = append(byOwner[owner], filedReport{r, subject})
	}
	broken.conclude(c)
	if orphans > 0 && !world.Snapshot.Catalog.HoldsReferenced {
		c.Gaps = append(c.Gaps, finding.Gap{
			Subject: "workloads of vulnerability reports",
			Reason:  fmt.Sprintf("%d of the reports name a workload that is not in the files; add the pods, ReplicaSets and other workloads", orphans),
		})
	}
	return byOwner
}

// count adds a workload to the coverage. An injected container is listed, and does not count against it.
func count(covered *finding.VulnerabilityCoverage, w *workload, containers []running, world *policy.World) {
	first := len(covered.Images)
	team := world.Team(w.resource)
	for _, c := range containers {
		row := finding.ImageReport{Resource: w.resource, Team: team, Container: c.name, Image: c.reference, Injected: c.injected, Reason: c.reason}
		if len(c.reports) > 0 {
			row.Counts = &slices.MaxFunc(c.reports, func(a, b *imageReport) int { return a.scannedAt.Compare(b.scannedAt) }).counts
		}
		// Pods can run several digests of one tag, and the tag is covered only if all of them are.
		if last := len(covered.Images) - 1; last >= first && covered.Images[last].Container == row.Container && covered.Images[last].Image == row.Image {
			covered.Images[last].Reason = cmp.Or(covered.Images[last].Reason, row.Reason)
			covered.Images[last].Counts = cmp.Or(covered.Images[last].Counts, row.Counts)
			continue
		}
		covered.Images = append(covered.Images, row)
	}
	lacking := len(covered.Lacking)
	for _, row := range covered.Images[first:] {
		if row.Reason != "" && !row.Injected {
			covered.Lacking = append(covered.Lacking, row)
		}
	}
	covered.Workloads++
	if len(covered.Lacking) == lacking {
		covered.Current++
	}
}

func (v *Vulnerabilities) versionOf(containers []running) uint64 {
	var hash maphash.Hash
	hash.SetSeed(v.seed)
	for _, c := range containers {
		maphash.WriteComparable(&hash, [2]string{c.name, c.reference})
		for _, r := range c.reports {
			maphash.WriteComparable(&hash, r.hash)
		}
	}
	return hash.Sum64()
}
