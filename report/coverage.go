package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// notChecked is the rule under which the formats that only know results report a gap.
const notChecked = "not-checked"

// PruneAdvice is the way out wherever scans leave out a part of the audit that is on record.
const PruneAdvice = "scan all of the audit, or with --prune if it has shrunk for good"

// Gap is a finding.Gap that, among stored findings, names its cluster.
type Gap struct {
	Cluster string `json:"cluster,omitempty"`
	finding.Gap
}

func (g Gap) subject() string {
	if g.Cluster == "" {
		return g.Subject
	}
	return g.Cluster + ": " + g.Subject
}

func (g Gap) String() string { return g.subject() + ": " + g.Reason }

// Gaps lists all that should have been checked and was not. A scan that is missing, failed or
// stale is a gap too, so that no format needs to know about these.
func (r *Report) Gaps() []Gap {
	gaps := []Gap{}
	if len(r.clusters) == 0 {
		return append(gaps, Gap{Gap: finding.Gap{Subject: "scan", Reason: "none is on record for this time and these clusters"}})
	}
	for _, cluster := range r.clusters {
		name := cluster.Name
		if r.scan != nil {
			name = ""
		}
		for _, g := range cluster.Unchecked() {
			gaps = append(gaps, Gap{name, g})
		}
	}
	return gaps
}

// Unchecked lists the cluster's gaps, after one for the scan itself if that cannot be relied on.
func (c Cluster) Unchecked() []finding.Gap {
	if reason := c.doubt(); reason != "" {
		return append([]finding.Gap{{Subject: "scan", Reason: reason}}, c.Gaps...)
	}
	return c.Gaps
}

// doubt says why the cluster's last scan cannot be relied on, beyond the gaps that it lists.
func (c Cluster) doubt() string {
	switch {
	case c.Status == "":
		return "none is on record for this time"
	case c.Status == finding.Failed:
		return fmt.Sprintf("the last one, at %s, failed: %s", Moment(c.ScannedAt), cmp.Or(c.Error, "see the scanner's log"))
	case c.Stale && c.Narrowed:
		return "the last whole one is stale, and later ones left out policies, rules or namespaces; " + PruneAdvice
	case c.Stale:
		return fmt.Sprintf("the last one, at %s, is stale; check that the scanner is running, or use 'assay cluster retire'", Moment(c.ScannedAt))
	case c.Status == finding.Partial && len(c.Gaps) == 0:
		return "the last one was partial"
	}
	return ""
}

// Limits has a sentence for each cluster whose recorded scans kept to some namespaces. Like a
// scan's own -n, that is a choice and no gap.
func (r *Report) Limits() (limits []string) {
	for _, c := range r.clusters {
		if len(c.Namespaces) > 0 {
			limits = append(limits, fmt.Sprintf("%s was scanned only in %s.", c.Name, strings.Join(c.Namespaces, ", ")))
		}
	}
	return limits
}

// covered says in a sentence what the report rests on.
func (r *Report) covered() string {
	if r.scan == nil {
		sentence := "Open at " + Moment(r.at)
		if r.Filter != "" {
			sentence = "Only " + r.Filter + ". " + sentence
		}
		where := Count(len(r.clusters), "cluster")
		if len(r.clusters) == 1 && r.clusters[0].Status != "" {
			where = r.clusters[0].Name + ", last scanned " + Moment(r.clusters[0].ScannedAt)
		}
		return strings.Join(append([]string{sentence + " in " + where + "."}, r.Limits()...), " ")
	}
	evaluated := 0
	for _, policy := range r.policies {
		if policy.State == finding.Evaluated {
			evaluated++
		}
	}
	sentence := "Checked " + Count(r.scan.Objects, "object")
	if r.scan.Cluster != "" {
		sentence += " in " + r.scan.Cluster
	}
	if len(r.scan.Namespaces) > 0 {
		sentence += " (only in " + strings.Join(r.scan.Namespaces, ", ") + ")"
	}
	return sentence + " against " + Count(evaluated, "policy") + "."
}

// verdict says in a sentence whether the report is whole.
func (r *Report) verdict() string {
	if gaps := len(r.Gaps()); gaps > 0 {
		return fmt.Sprintf("Partial: %s. What was not checked may hide findings.", Count(gaps, "gap"))
	}
	return "Complete: no gaps."
}

// remark is a list of things that a reader should know and that are no gaps.
type remark struct {
	Title string
	Items []string
}

// remarks lists what a scan left out by choice or by nature, and what needs a person's attention.
func (r *Report) remarks() []remark {
	if r.scan == nil {
		return nil
	}
	var remarks []remark
	add := func(title string, items ...string) {
		if len(items) > 0 {
			remarks = append(remarks, remark{title, items})
		}
	}
	if len(r.scan.Excluded) > 0 {
		add("Excluded", strings.Join(r.scan.Excluded, ", ")+": matched by a policy, but not read (--exclude-resource)")
	}
	add("Not auditable", r.inState(finding.NotAuditable)...)
	add("Unsupported", r.inState(finding.Unsupported)...)
	if n := r.scan.Skipped; n > 0 {
		add("Skipped", "files or documents that are no Kubernetes objects: "+Number(n))
	}
	add("Exceptions to review", r.exceptionsToReview()...)
	add("Warnings", r.scan.Warnings...)
	return remarks
}

// inState lists the policies and rules in a state. Those that share a reason share a line.
func (r *Report) inState(state finding.State) []string {
	var reasons []string
	names := map[string][]string{}
	add := func(name, reason string) {
		if names[reason] == nil {
			reasons = append(reasons, reason)
		}
		names[reason] = append(names[reason], name)
	}
	for _, policy := range r.policies {
		if policy.State == state {
			add(policy.Name, policy.Reason)
		}
		for _, rule := range policy.Rules {
			if policy.State == finding.Evaluated && rule.State == state {
				add(policy.Name+"/"+rule.Name, rule.Reason)
			}
		}
	}
	for i, reason := range reasons {
		reasons[i] = strings.TrimSuffix(strings.Join(names[reason], ", ")+": "+reason, ": ")
	}
	return reasons
}

// ExceptionStanding says whether an exception needs a look.
type ExceptionStanding string

// The standings of an exception. The first that applies is given.
const (
	Expired  ExceptionStanding = "expired"
	Unused   ExceptionStanding = "unused"
	Expiring ExceptionStanding = "expiring"
	Active   ExceptionStanding = "active"
)

// StandingOf classes an exception at a moment.
func StandingOf(use finding.ExceptionUse, at time.Time) ExceptionStanding {
	switch {
	case use.ExpiredAt(at):
		return Expired
	case use.Matched == 0:
		return Unused
	case use.ExpiredAt(at.Add(store.ExpiryWarning)):
		return Expiring
	}
	return Active
}

func (r *Report) exceptionsToReview() []string {
	var items []string
	for _, use := range r.scan.Exceptions {
		switch StandingOf(use, r.at) {
		case Expired:
			items = append(items, fmt.Sprintf("%s expired on %s, and no longer covers %s", use.Name, Day(use.Expires), Count(use.Matched, "finding")))
		case Unused:
			items = append(items, use.Name+" matches nothing in this scan")
		case Expiring:
			items = append(items, fmt.Sprintf("%s expires on %s, and covers %s", use.Name, Day(use.Expires), Count(use.Matched, "finding")))
		}
	}
	if n := r.scan.IgnoredExceptions; n > 0 {
		items = append(items, Count(n, "exception")+" in the cluster ignored: outside any --exception-namespace")
	}
	return items
}

// excuse says in a sentence why a finding is excepted.
func excuse(e *finding.Exception) string {
	return fmt.Sprintf("Excepted by %s (%s): %s", e.Name, Terms(e), e.Reason)
}

// Terms says who answers for an exception, and how long it lasts.
func Terms(e *finding.Exception) string {
	terms := "permanent"
	if !e.Expires.IsZero() {
		terms = "until " + Day(e.Expires)
	}
	if e.Owner != "" {
		return "owner " + e.Owner + ", " + terms
	}
	return terms
}

// Asides gives the remarks as plain lines, for a format that has no place for them.
func (r *Report) Asides() []string { return r.notes()[1:] }

// notes gives what the report rests on and its remarks as plain lines.
func (r *Report) notes() []string {
	notes := []string{Printable(r.covered())}
	for _, remark := range r.remarks() {
		for _, item := range remark.Items {
			notes = append(notes, Printable(remark.Title+": "+item))
		}
	}
	return notes
}

// entry dresses a gap as a finding, for the formats whose readers show nothing else.
func (g Gap) entry() Entry {
	f := &finding.Finding{
		Policy: "assay", Rule: notChecked, Result: finding.Error, Severity: finding.High, Message: g.Reason,
		Resource:    finding.Resource{Kind: "Gap", Name: g.Subject},
		Remediation: "Something that should have been checked was not, and may hide findings. The message gives the cause.",
	}
	f.Fingerprint = f.Key().Fingerprint(g.Cluster)
	return Entry{Finding: f, Cluster: g.Cluster}
}
