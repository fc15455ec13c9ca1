// Package coverage decides whether an answer can be trusted, and says what it leaves out. Exit
// codes, formats, pages, the API, metrics and evidence all take that from Assess. SQL and Grafana
// read what it decided when the scan was recorded.
package coverage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// Health says in a word how far a cluster's findings can be relied on.
type Health string

// The values of Health. The first that applies is given.
const (
	Retired   Health = "retired"
	Failing   Health = "failing"
	Unscanned Health = "unscanned"
	Silent    Health = "silent"
	Partial   Health = "partial"
	Complete  Health = "complete"
)

// Scan is a cluster's last scan that gave a result, and what has happened since.
type Scan struct {
	Cluster string
	// Health is empty for a scan that has just ended. The database gives it for a stored one,
	// since it changes with the clock.
	Health Health
	// ScannedAt is zero where no scan has given a result. Stale is set where the next is long overdue.
	ScannedAt time.Time
	Stale     bool
	// FailedAt and Error are those of a later scan that gave no result.
	FailedAt time.Time
	Error    string

	Gaps     []finding.Gap
	Policies []finding.Policy
	// Swept is what Sweeps said of the scan's policies. Where it is set, Policies need hold only
	// those that were not evaluated, and those that Question.Needs names.
	Swept bool
	// PoliciesUnread is set where there may be more policies than those.
	PoliciesUnread bool
	// Namespaces lists the only ones that were scanned, and Excluded the resources that were not read.
	Namespaces, Excluded []string
	// TeamsLeftOut lists the teams that have a namespace outside Namespaces.
	TeamsLeftOut []string
	Intake       finding.Intake
}

// Coverage is what an answer rests on.
type Coverage struct {
	Status finding.Status `json:"status"`
	// Gaps is all that should have been checked and was not.
	Gaps []Gap `json:"gaps"`
	// The fields below are for what the user left out or assay cannot run. That is not a gap, but every answer mentions it.
	Limits []string `json:"limits,omitempty"`
	// PoliciesNotRun counts the policies that are listed but judged nothing.
	PoliciesNotRun int      `json:"policiesNotRun"`
	Excluded       []string `json:"excluded"`
	// Reported is set where the answer can hold vulnerabilities, and its reader may see every team.
	Reported *Reported `json:"vulnerabilityReports,omitempty"`

	Clusters []Cluster `json:"-"`
}

// Gap is a finding.Gap that names its cluster, where the answer comes from the history.
type Gap struct {
	Cluster string `json:"cluster,omitempty"`
	finding.Gap
}

// Name is the gap's subject, after its cluster.
func (g Gap) Name() string { return strings.TrimPrefix(g.Cluster+": "+g.Subject, ": ") }

func (g Gap) String() string { return g.Name() + ": " + g.Reason }

// Cluster is one cluster's part of a Coverage. Its health and gaps take the question into account.
type Cluster struct {
	Scan
	// Unchecked is Gaps, preceded by a gap for the scan itself if that is missing, failed or stale.
	Unchecked []finding.Gap
}

// Assess says how far scans cover a question. With no scan at all, nothing is covered.
func Assess(scans []Scan, question Question) Coverage {
	c := Coverage{Gaps: []Gap{}, Excluded: []string{}}
	for _, gap := range question.unknownNames() {
		c.Gaps = append(c.Gaps, Gap{Gap: gap})
	}
	notRun := map[string]bool{}
	inUse := 0
	for _, scan := range scans {
		cluster := assessCluster(scan, question)
		c.Clusters = append(c.Clusters, cluster)
		if cluster.Health == Retired {
			continue
		}
		inUse++
		for _, gap := range cluster.Unchecked {
			c.Gaps = append(c.Gaps, Gap{scan.Cluster, gap})
		}
		for _, p := range scan.Policies {
			if p.State != finding.Evaluated && question.asksAbout(p) {
				notRun[finding.QualifiedName(p.Kind, p.Name)] = true
			}
		}
		c.Excluded = finding.Union(c.Excluded, scan.Excluded)
		if len(scan.Namespaces) > 0 && len(question.Namespaces) == 0 && scan.Cluster != "" {
			c.Limits = append(c.Limits, question.limitOf(scan))
		}
	}
	if inUse == 0 {
		c.Gaps = append(c.Gaps, Gap{Gap: finding.Gap{Subject: "scan", Reason: "none is on record for this time and these clusters"}})
	}
	c.addReports(question)
	c.PoliciesNotRun = len(notRun)
	c.Status = statusOf(c.Gaps)
	return c
}

func assessCluster(scan Scan, question Question) Cluster {
	c := Cluster{Scan: scan}
	if question.WithholdDetails {
		c.Scan = withoutDetails(scan)
	}
	if scan.Health == Retired {
		return c
	}
	if scan.Health == "" || !scan.ScannedAt.IsZero() {
		c.Gaps = slices.Concat(question.uncovered(scan), c.Gaps)
	}
	switch {
	case scan.Health != "" && scan.Health != Complete:
	case len(c.Gaps) > 0:
		c.Health = Partial
	default:
		c.Health = Complete
	}
	c.Unchecked = c.Gaps
	if reason := c.unreliable(); reason != "" {
		c.Unchecked = append([]finding.Gap{{Subject: "scan", Reason: reason}}, c.Gaps...)
	}
	return c
}

// unreliable says why the last scan cannot be relied on, beyond the gaps that it lists.
func (c Cluster) unreliable() string {
	const layout = "2006-01-02 15:04 UTC"
	switch {
	case c.Health == Failing:
		return fmt.Sprintf("the last one, at %s, failed: %s", c.FailedAt.UTC().Format(layout), cmp.Or(c.Error, "see the scanner's log"))
	case c.Health == Unscanned:
		return "none is on record for this time"
	case c.Health == Silent:
		return fmt.Sprintf("none since %s, and the next is long overdue; check that the scanner is running, or use 'assay cluster retire'", c.ScannedAt.UTC().Format(layout))
	case c.Health == Partial && len(c.Gaps) == 0:
		return "the last one was partial"
	}
	return ""
}

// Withheld stands in for text that someone who is limited to teams may not see.
const Withheld = "the details are shown to those who may see every team"

// WithoutDetails gives gaps as someone who is limited to teams sees them: only that there are some.
func WithoutDetails(gaps []finding.Gap) []finding.Gap {
	if len(gaps) == 0 {
		return gaps
	}
	return []finding.Gap{{Subject: "part of the cluster", Reason: "it was not checked; " + Withheld}}
}

func withoutDetails(scan Scan) Scan {
	scan.Gaps = WithoutDetails(scan.Gaps)
	scan.Policies = nil
	scan.Namespaces = nil
	scan.TeamsLeftOut = nil
	scan.Intake = finding.Intake{Vulnerabilities: scan.Intake.Vulnerabilities}
	if scan.Error != "" {
		scan.Error = Withheld
	}
	return scan
}

// OfResult is the coverage of a scan that has just ended.
func OfResult(r *finding.Result) Coverage {
	return Assess([]Scan{{Gaps: r.Gaps, Policies: r.Policies, PoliciesUnread: r.PoliciesUnread, Namespaces: r.Namespaces, Excluded: r.Excluded, Intake: r.Intake}}, Question{})
}

// Conclude gives a result its status, and the gaps that follow from its policies.
func Conclude(r *finding.Result) {
	c := OfResult(r)
	r.Status = c.Status
	r.Gaps = append([]finding.Gap{}, c.Clusters[0].Gaps...)
}

// Partial reports whether something that should have been checked was not.
func (c Coverage) Partial() bool { return c.Status != finding.Complete }

// OfGaps is the coverage of an answer that reads objects and runs no policy.
func OfGaps(gaps []finding.Gap) Coverage {
	c := Coverage{Gaps: []Gap{}, Excluded: []string{}}
	for _, gap := range gaps {
		c.Gaps = append(c.Gaps, Gap{Gap: gap})
	}
	c.Status = statusOf(c.Gaps)
	return c
}

func statusOf(gaps []Gap) finding.Status {
	if len(gaps) > 0 {
		return finding.Partial
	}
	return finding.Complete
}
