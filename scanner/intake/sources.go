package intake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
)

// leftOut knows which results are ignored: those of policies that assay runs itself, and those
// that the user has left out.
type leftOut struct {
	// own has the policies that assay runs, under the source and name that Kyverno would report.
	own     map[[2]string]finding.Policy
	skipped []string
}

func newLeftOut(record policy.Record) leftOut {
	sources := map[string]string{
		"ClusterPolicy": "kyverno", "Policy": "kyverno",
		"ValidatingPolicy": "KyvernoValidatingPolicy", "NamespacedValidatingPolicy": "KyvernoValidatingPolicy",
		"ValidatingAdmissionPolicy": "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy": "MutatingAdmissionPolicy",
	}
	left := leftOut{own: map[[2]string]finding.Policy{}, skipped: record.Skipped}
	for _, p := range record.Policies {
		if source := sources[p.Kind]; source != "" {
			left.own[[2]string{source, p.Name}] = p
		}
	}
	return left
}

func (l leftOut) has(c check) bool {
	if l.skips(c.source, c.policy) {
		return true
	}
	own := l.own[[2]string{c.source, c.policy}]
	if own.State != finding.Evaluated || c.source != "kyverno" {
		return own.State == finding.Evaluated || own.State == finding.Skipped
	}
	// A ClusterPolicy can have rules that only Kyverno can run, such as those that verify images.
	written := strings.TrimPrefix(strings.TrimPrefix(c.rule, "autogen-cronjob-"), "autogen-")
	return slices.ContainsFunc(own.Rules, func(rule finding.Rule) bool {
		// Kyverno cuts the names that it generates at 63 characters.
		isCut := len(c.rule) == 63 && written != c.rule && strings.HasPrefix(rule.Name, written)
		return rule.State == finding.Evaluated && (rule.Name == c.rule || rule.Name == written || isCut)
	})
}

// skips takes SOURCE:* for all policies of a source.
func (l leftOut) skips(source, name string) bool {
	return slices.ContainsFunc(l.skipped, func(given string) bool {
		return given == source+":*" || finding.NamesPolicy(given, finding.PolicyReportKind, source+":"+name)
	})
}

// tally counts the results by check and by source.
type tally struct {
	left     leftOut
	checks   map[unique.Handle[check]]*checkTally
	byPolicy map[string]*policyTally
	sources  map[string]*sourceTally
	// listedFor counts the checks that each namespace has brought.
	listedFor map[string]int
}

type checkTally struct {
	isLeftOut bool
	source    *sourceTally
	// policy is nil for a check that is not listed.
	policy *policyTally
	rule   finding.Rule
}

type policyTally struct {
	finding.Policy
	checks []*checkTally
	// The last subjects that were counted.
	matched, failed *subject
}

type sourceTally struct {
	finding.ReportSource
	namespace string
	// passing is used as the example until a failing result is seen.
	passing []finding.Resource
}

func newTally(left leftOut) *tally {
	return &tally{
		left: left, checks: map[unique.Handle[check]]*checkTally{}, byPolicy: map[string]*policyTally{},
		sources: map[string]*sourceTally{}, listedFor: map[string]int{},
	}
}

// add counts an owner's results, and reports whether any of them is a finding.
func (t *tally) add(owner *reported) (fails bool) {
	for _, s := range owner.statements {
		for _, given := range s.results {
			counted := t.checks[given.check]
			if counted == nil {
				counted = t.newCheck(given.check.Value(), s.report.resource.Namespace)
				t.checks[given.check] = counted
			}
			if counted.isLeftOut {
				continue
			}
			fails = fails || given.outcome.isFinding()
			counted.source.add(owner.resource, s, given)
			counted.add(s, given)
		}
	}
	return fails
}

func (t *tally) newCheck(c check, namespace string) *checkTally {
	// Every listed policy is written to the history, and a tenant may make up any number.
	const mostInNamespace = 500
	counted := &checkTally{isLeftOut: t.left.has(c), rule: finding.Rule{Name: c.rule, Severity: finding.Info, State: finding.Evaluated}}
	if counted.isLeftOut {
		return counted
	}
	if t.sources[c.source] == nil {
		t.sources[c.source] = &sourceTally{ReportSource: finding.ReportSource{Name: c.source}, namespace: namespace}
	}
	counted.source = t.sources[c.source]
	t.listedFor[namespace]++
	if namespace != "" && t.listedFor[namespace] > mostInNamespace {
		return counted
	}
	if t.byPolicy[c.name()] == nil {
		t.byPolicy[c.name()] = &policyTally{Policy: finding.Policy{Name: c.name(), Kind: finding.PolicyReportKind, State: finding.Evaluated}}
	}
	counted.policy = t.byPolicy[c.name()]
	counted.policy.checks = append(counted.policy.checks, counted)
	return counted
}

func (c *checkTally) add(s statement, given result) {
	if c.policy == nil || given.outcome == skipped {
		return
	}
	c.rule.Judged++
	if c.policy.matched != s.subject {
		c.policy.matched = s.subject
		c.policy.Matched++
	}
	if !given.outcome.isFinding() {
		return
	}
	if severity := given.wording.Value().severity; severity.AtLeast(c.rule.Severity) {
		c.rule.Severity = severity
	}
	if c.policy.failed != s.subject {
		c.policy.failed = s.subject
		c.policy.Failed++
	}
}

func (t *sourceTally) add(owner finding.Resource, s statement, given result) {
	const mostExamples = 5
	t.ClusterWide = t.ClusterWide || s.isClusterWide() || s.report.resource.Namespace != t.namespace
	examples := &t.passing
	if given.outcome.isFinding() {
		examples = &t.Examples
	}
	if len(*examples) < mostExamples && !slices.Contains(*examples, owner) {
		*examples = append(*examples, owner)
	}
}

func (t *tally) policies() (policies []finding.Policy) {
	for _, name := range slices.Sorted(maps.Keys(t.byPolicy)) {
		p := t.byPolicy[name]
		for _, c := range p.checks {
			p.Rules = append(p.Rules, c.rule)
		}
		slices.SortFunc(p.Rules, func(a, b finding.Rule) int { return cmp.Compare(a.Name, b.Name) })
		policies = append(policies, p.Policy)
	}
	return policies
}

// concludeSources puts the sources on record, and gives a gap for one whose reports have all gone
// although the objects in them remain. Results have no expiry, so that is the only sign that a scanner has stopped.
func (t *tally) concludeSources(world *policy.World, c *policy.Conclusion, got readResults) {
	const mostSources = 20
	var sources []finding.ReportSource
	for _, source := range t.sources {
		if len(source.Examples) == 0 {
			source.Examples = source.passing
		}
		sources = append(sources, source.ReportSource)
	}
	writing := writingSources(got.reports)
	for _, earlier := range world.Record.Intake.Sources {
		remains := slices.ContainsFunc(earlier.Examples, func(example finding.Resource) bool { return mayExist(world, example) })
		if writing[earlier.Name] || t.left.skips(earlier.Name, "*") || !remains {
			continue
		}
		sources = append(sources, earlier)
		gap := finding.Gap{Subject: "reports of " + earlier.Name, Reason: "they have all gone, so the scanner seems to have stopped. " + howToDrop(earlier.Name+":*")}
		switch {
		case !got.whole:
		case earlier.ClusterWide || len(writing) == 0:
			c.Gaps = append(c.Gaps, gap)
		default: // It may be a tenant's own.
			c.Relayed.Warnings = append(c.Relayed.Warnings, gap.Subject+": "+gap.Reason)
		}
	}
	// A tenant's made-up sources go last, so that they cannot push a real one off the record.
	slices.SortFunc(sources, func(a, b finding.ReportSource) int {
		switch {
		case a.ClusterWide == b.ClusterWide:
			return cmp.Compare(a.Name, b.Name)
		case a.ClusterWide:
			return -1
		}
		return 1
	})
	c.Relayed.Intake.Sources = sources[:min(len(sources), mostSources)]
}

// writingSources has each source that has a result, also one that is passed over.
func writingSources(reports []*policyReport) map[string]bool {
	writing := map[string]bool{}
	for _, report := range reports {
		for _, s := range report.subjects {
			last := ""
			for _, given := range s.results {
				if source := given.check.Value().source; source != last {
					writing[source] = true
					last = source
				}
			}
		}
	}
	return writing
}

func mayExist(world *policy.World, r finding.Resource) bool {
	kind := schema.GroupKind{Group: r.Group(), Kind: r.Kind}
	object, known := world.Find(kind, r.Namespace, r.Name)
	return object != nil || !known || slices.Contains(policyReportKinds(), kind)
}
