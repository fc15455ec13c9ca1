package evidence

import (
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

// briefFindings is how many findings the document lists under a control or an exception.
const briefFindings = 50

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
	// Period is set in a report on a period, if the control has checks.
	Period   *Outcomes  `json:"period,omitempty"`
	Findings []*Finding `json:"findings"`
	// Groups has the first findings without an exception, and then those of each exception.
	Groups []*Group `json:"-"`

	reach   reach
	sources []*source
	// clusterWide counts the findings on cluster-scoped objects that the scope leaves out.
	clusterWide int
}

// source is the checks that one entry of a framework gives a control.
type source struct {
	name       string
	restricted bool
	// isOwn marks the rules that name the control itself. Only this source may be empty.
	isOwn  bool
	checks []*Check
}

// counts are of findings. Each is counted under one of the three.
type counts struct {
	Failed   int `json:"failed"`
	Errors   int `json:"errors"`
	Excepted int `json:"excepted"`
}

// Check is a rule that gives evidence for a control, or with the rule "*" a whole policy.
type Check struct {
	Policy      string `json:"policy"`
	PolicyKind  string `json:"policyKind"`
	Rule        string `json:"rule"`
	Description string `json:"description,omitempty"`
	// Judged counts objects in the whole cluster, before pods are rolled up into their owners.
	Judged int `json:"judged"`
	counts
	// StandsIn is set for a stricter rule that ran in place of the control's own.
	StandsIn bool `json:"standsIn,omitempty"`

	ruleInForce
	control *Control
	// through lists the controls by which it came here. takesAll is set where the framework names it.
	through  []string
	takesAll bool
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
	DueAt       time.Time          `json:"dueAt,omitzero"`
	FixedAt     time.Time          `json:"fixedAt,omitzero"`
	Exception   *finding.Exception `json:"exception,omitempty"`
}

// Group holds the first findings that share an exception, or that have none.
type Group struct {
	Exception *finding.Exception
	Findings  []*Finding
	More      int
}

func newControl(section string, d definition) *Control {
	return &Control{
		ID: d.ID, Section: section, Title: d.Title, Note: d.Note, reach: d.Reach,
		Uncovered: []string{}, Checks: []*Check{}, Findings: []*Finding{}, Groups: []*Group{{}},
	}
}

func findingOf(r *store.Record) *Finding {
	return &Finding{
		Fingerprint: r.Fingerprint, Policy: r.Policy, Rule: r.Rule, Instance: r.Instance, Items: r.Items, Result: r.Result, Severity: r.Severity,
		Resource: r.Resource, Team: r.Team, Message: r.Message, OpenedAt: r.FirstOpenedAt, DueAt: r.DueAt, Exception: r.Exception,
	}
}

// Check names the finding's rule together with its policy.
func (f *Finding) Check() string {
	return f.Policy + "/" + finding.Key{Rule: f.Rule, Instance: f.Instance}.RuleName()
}

func (c *Control) addSource(name string, restricted bool) *source {
	s := &source{name: name, restricted: restricted}
	c.sources = append(c.sources, s)
	return s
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

func (c *Control) list(f *Finding, brief bool) {
	if !brief {
		c.Findings = append(c.Findings, f)
	}
	i := 0
	if f.Exception != nil {
		i = slices.IndexFunc(c.Groups, func(g *Group) bool { return g.Exception != nil && *g.Exception == *f.Exception })
	}
	if i < 0 {
		i = len(c.Groups)
		c.Groups = append(c.Groups, &Group{Exception: f.Exception})
	}
	c.Groups[i].add(f)
}

func (g *Group) add(f *Finding) {
	if len(g.Findings) < briefFindings {
		g.Findings = append(g.Findings, f)
	} else {
		g.More++
	}
}

// bears reports whether a finding of the check counts for its control. A Pod Security check can
// cover several controls, and its findings name those that they break.
func (c *Check) bears(f *finding.Finding) bool {
	return c.takesAll || c.PolicyKind != podSecurity || f.Result == finding.Error ||
		slices.ContainsFunc(c.through, func(control string) bool { return slices.Contains(f.Controls, control) })
}

// Name names the rule together with its policy.
func (c *Check) Name() string {
	if c.Rule == policy.WholePolicy {
		return c.Policy
	}
	return c.Policy + "/" + c.Rule
}
