package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// notChecked is the rule under which the formats that only know results report a gap.
const notChecked = "not-checked"

// covered says in a sentence what the report rests on.
func (r *Report) covered() string {
	if r.scan == nil {
		sentence := "Open at " + Moment(r.at)
		if r.preview != nil {
			sentence = r.preview.sentence()
		}
		if r.Filter != "" {
			sentence = "Filtered by " + r.Filter + ". " + sentence
		}
		clusters := r.clusters()
		where := Count(len(clusters), "cluster")
		if len(clusters) == 1 && !clusters[0].ScannedAt.IsZero() {
			where = clusters[0].Cluster + ", last scanned " + Moment(clusters[0].ScannedAt)
		}
		return strings.Join(append([]string{sentence + " in " + where + "."}, r.coverage.Limits...), " ")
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
	return strings.Join(append([]string{sentence + " against " + Count(evaluated, "policy") + "."}, r.coverage.Limits...), " ")
}

// Verdict says whether an answer is whole, and counts what it leaves out.
func Verdict(c coverage.Coverage) string {
	leftOut := LeftOut(c)
	switch {
	case c.Partial() && leftOut != "":
		return fmt.Sprintf("Partial: %s, and %s. What was not checked may hide findings.", Count(len(c.Gaps), "gap"), leftOut)
	case c.Partial():
		return fmt.Sprintf("Partial: %s. What was not checked may hide findings.", Count(len(c.Gaps), "gap"))
	case leftOut != "":
		return "Complete for what can be checked: no gaps, but " + leftOut + "."
	}
	return "Complete: no gaps."
}

// LeftOut counts what is no gap and yet was not checked. It is empty where there is nothing.
func LeftOut(c coverage.Coverage) string {
	var parts []string
	if c.PoliciesNotRun > 0 {
		parts = append(parts, Count(c.PoliciesNotRun, "policy")+" not run")
	}
	if len(c.Excluded) > 0 {
		parts = append(parts, Count(len(c.Excluded), "resource")+" excluded")
	}
	if r := c.Reported; r != nil && r.Current < r.Workloads {
		parts = append(parts, Count(r.Workloads-r.Current, "workload")+" without a vulnerability report")
	}
	return strings.Join(parts, " and ")
}

// remark is a list of things that a reader should know and that are no gaps.
type remark struct {
	Title string
	Items []string
}

// unreportedTitle heads a remark that can have a line for each container of a cluster.
const unreportedTitle = "No current vulnerability report"

// remarks lists what the scans left out by choice or by nature, and what needs a person's attention.
func (r *Report) remarks() []remark {
	var remarks []remark
	add := func(title string, items ...string) {
		if len(items) > 0 {
			remarks = append(remarks, remark{title, items})
		}
	}
	if excluded := r.coverage.Excluded; len(excluded) > 0 {
		add("Excluded", strings.Join(excluded, ", ")+": matched by a policy, but not read (see --include-resource)")
	}
	add("Not auditable", r.inState(finding.NotAuditable)...)
	add("Unsupported", r.inState(finding.Unsupported)...)
	add("Not evaluated", slices.Concat(r.inState(finding.NotEvaluated), r.inState(finding.Skipped))...)
	if r.preview != nil {
		return append(remarks, r.preview.remarks()...)
	}
	if r.scan == nil {
		return remarks
	}
	if n := r.scan.Skipped; n > 0 {
		add("Skipped", "files or documents that are no Kubernetes objects: "+Number(n))
	}
	if covered := r.scan.Intake.Vulnerabilities; covered != nil && !covered.DueAt.IsZero() {
		var lacking []string
		for _, image := range covered.Lacking {
			lacking = append(lacking, Unreported(image))
		}
		add(unreportedTitle, lacking...)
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
		if !slices.Contains(names[reason], name) { // Each cluster of a fleet lists it.
			names[reason] = append(names[reason], name)
		}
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

func (r *Report) exceptionsToReview() []string {
	var items []string
	for _, use := range r.scan.Exceptions {
		switch use.StateAt(r.at) {
		case finding.Broken:
			items = append(items, use.Name+" is broken, and covers nothing: "+use.Problem)
		case finding.Outgrown:
			items = append(items, fmt.Sprintf("%s no longer covers %s with items that it does not list", use.Name, Count(use.Outgrown, "finding")))
		case finding.Expired:
			items = append(items, fmt.Sprintf("%s expired on %s, and no longer covers %s", use.Name, Day(use.Expires), Count(use.Matched, "finding")))
		case finding.Unused:
			items = append(items, use.Name+" matches nothing in this scan")
		case finding.Expiring:
			items = append(items, fmt.Sprintf("%s expires on %s, and covers %s", use.Name, Day(use.Expires), Count(use.Matched, "finding")))
		}
	}
	if n := r.scan.IgnoredExceptions; n > 0 {
		items = append(items, Count(n, "exception")+" in the cluster ignored: outside any --exception-namespace")
	}
	return items
}

// exceptedBy says in a sentence why a finding is excepted.
func exceptedBy(e *finding.Exception) string {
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

// Remarks gives the remarks as plain lines, for a format that has no place for them.
func (r *Report) Remarks() (notes []string) {
	for _, remark := range r.remarks() {
		for i, item := range remark.Items {
			if i == tableRemarks && remark.Title == unreportedTitle {
				notes = append(notes, remark.Title+": "+Number(len(remark.Items)-i)+" more, which -o table --all lists")
				break
			}
			notes = append(notes, Printable(remark.Title+": "+item))
		}
	}
	return notes
}

// notes gives what the report rests on, its verdict and its remarks as plain lines.
func (r *Report) notes() []string {
	return append([]string{Printable(r.covered()), Verdict(r.coverage)}, r.Remarks()...)
}

// gapEntry dresses a gap as a finding, for the formats whose readers show nothing else.
func gapEntry(g coverage.Gap) Entry {
	f := &finding.Finding{
		Policy: "assay", Rule: notChecked, Result: finding.Error, Severity: finding.High, Message: g.Reason,
		Resource:    finding.Resource{Kind: "Gap", Name: g.Subject},
		Remediation: "Something that should have been checked was not, and may hide findings. The message gives the cause.",
	}
	f.Fingerprint = f.Key().Fingerprint(g.Cluster)
	return Entry{Finding: f, Cluster: g.Cluster}
}
