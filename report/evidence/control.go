package evidence

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// podSecurity is the kind of the one policy whose rules the catalogues know.
const podSecurity = "PodSecurity"

// Status is what the evidence says about a control.
type Status string

// The statuses. The first that applies is given.
const (
	// Failed says that an object breaks a check, and has no exception.
	Failed Status = "failed"
	// NotCovered says that no check, or not all of one, ran on all that it should have.
	NotCovered Status = "not-covered"
	// Excepted says that every object which breaks a check has an exception.
	Excepted Status = "excepted"
	Passed   Status = "passed"
)

// Label is the status as people read it.
func (s Status) Label() string { return strings.ReplaceAll(string(s), "-", " ") }

// Control is the evidence for one control in one cluster.
type Control struct {
	ID      string `json:"id"`
	Section string `json:"section"`
	Title   string `json:"title,omitempty"`
	Status  Status `json:"status"`
	// Uncovered says what is not covered, and why. A failed control may have such reasons too.
	Uncovered []string `json:"uncovered"`
	// Note says how far the checks and the control differ.
	Note   string   `json:"note,omitempty"`
	Checks []*Check `json:"checks"`
	counts
	Findings []*Finding `json:"findings"`

	definition definition
	// last is the finding that was counted last. One that bears on several checks counts once.
	last *Finding
}

// counts are of findings. Each is counted under one of the three.
type counts struct {
	Failed   int `json:"failed"`
	Errors   int `json:"errors"`
	Excepted int `json:"excepted"`
}

// Check is a rule that gives evidence for a control.
type Check struct {
	Policy      string `json:"policy"`
	PolicyKind  string `json:"policyKind"`
	Rule        string `json:"rule"`
	Description string `json:"description,omitempty"`
	// Judged counts objects before pods are rolled up into their owners.
	Judged int `json:"judged"`
	counts
	// StandsIn is set for a stricter rule that ran in place of the control's own.
	StandsIn bool `json:"standsIn,omitempty"`

	control *Control
	policy  *finding.Policy
	rule    finding.Rule
}

// Finding is an object that does not pass a check.
type Finding struct {
	Fingerprint string             `json:"fingerprint"`
	Policy      string             `json:"policy"`
	Rule        string             `json:"rule"`
	Instance    string             `json:"instance,omitempty"`
	Items       []string           `json:"items,omitempty"`
	Result      finding.Outcome    `json:"result"`
	Severity    finding.Severity   `json:"severity"`
	Resource    finding.Resource   `json:"resource"`
	Team        string             `json:"team,omitempty"`
	Message     string             `json:"message"`
	OpenedAt    time.Time          `json:"openedAt"`
	Exception   *finding.Exception `json:"exception,omitempty"`
}

func newControl(section string, d definition) *Control {
	c := &Control{ID: d.ID, Section: section, Title: d.Title, Note: d.Note, Uncovered: []string{}, Checks: []*Check{}, Findings: []*Finding{}, definition: d}
	if d.Reach == "part" {
		c.Note = "API objects show only a part of what this control asks for."
	}
	return c
}

func (c *counts) add(f *Finding) {
	switch {
	case f.Exception != nil:
		c.Excepted++
	case f.Result == finding.Error:
		c.Errors++
	default:
		c.Failed++
	}
}

func (c *Check) add(f *Finding, list bool) {
	c.counts.add(f)
	if c.control.last == f {
		return
	}
	c.control.last = f
	c.control.add(f)
	if list {
		c.control.Findings = append(c.control.Findings, f)
	}
}

// bears reports whether a finding of the check counts for its control. A Pod Security check can
// cover several controls, and its findings name those that they break.
func (c *Check) bears(f *finding.Finding, framework string) bool {
	return c.PolicyKind != podSecurity || f.Result == finding.Error || slices.Contains(f.Controls, framework+":"+c.control.ID)
}

// Name names the rule together with its policy.
func (c *Check) Name() string { return c.Policy + "/" + c.Rule }

func (c *Control) conclude(cluster coverage.Cluster) {
	c.Uncovered = append(c.Uncovered, c.doubts(cluster)...)
	switch {
	case c.Failed > 0:
		c.Status = Failed
	case len(c.Uncovered) > 0:
		c.Status = NotCovered
	case c.Excepted > 0:
		c.Status = Excepted
	default:
		c.Status = Passed
	}
}

// doubts lists every reason why finding nothing would not prove the control.
func (c *Control) doubts(cluster coverage.Cluster) (doubts []string) {
	switch {
	case cluster.ScannedAt.IsZero():
		return []string{"No scan had given a result."}
	case len(c.Checks) == 0 && c.definition.Reach == "none":
		return []string{"It cannot be checked from API objects."}
	case len(c.Checks) == 0:
		return []string{"No rule in force checks it."}
	}
	for _, check := range c.Checks {
		for _, doubt := range check.doubts(cluster) {
			if !slices.Contains(doubts, doubt) {
				doubts = append(doubts, doubt)
			}
		}
	}
	if doubt := c.levelDoubt(); doubt != "" {
		return append(doubts, doubt)
	}
	if doubts == nil && !slices.ContainsFunc(c.Checks, func(check *Check) bool { return check.Judged > 0 }) {
		return []string{"Its checks judged no object."}
	}
	return doubts
}

func (c *Check) doubts(cluster coverage.Cluster) []string {
	doubts := cluster.Doubts(*c.policy, c.rule)
	if c.Errors > 0 {
		doubts = append(doubts, fmt.Sprintf("%s could not be evaluated on %s.", c.Name(), report.Count(c.Errors, "object")))
	}
	return doubts
}

// levelDoubt catches workloads that Pod Security held to too low a level for the control, as it
// does where namespaces' labels choose the level.
func (c *Control) levelDoubt() string {
	matched, judged := 0, map[bool]int{}
	for _, check := range c.Checks {
		if check.PolicyKind == podSecurity {
			restricted := slices.ContainsFunc(check.rule.Controls, func(id string) bool { return strings.HasPrefix(id, "pod-security:restricted/") })
			matched = check.policy.Matched
			judged[restricted] = max(judged[restricted], check.Judged)
		}
	}
	covered := judged[true]
	if !c.definition.Restricted {
		// A control's baseline and restricted rules take each other's place, so their objects add up.
		covered += judged[false]
	}
	if covered >= matched {
		return ""
	}
	return fmt.Sprintf("Pod Security held only %s of %s to a level and version that check it.", report.Number(covered), report.Count(matched, "object"))
}
