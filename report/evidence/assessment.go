package evidence

import (
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/store"
)

// assessment sorts one cluster's rules and findings under a framework's controls.
type assessment struct {
	request  Request
	at       time.Time
	scope    Scope
	recorded store.Cluster
	covered  coverage.Cluster
	asked    coverage.Question

	controls []*Control
	// checks holds each policy's rules, once for every control that they bear on.
	checks map[policyID][]*Check
	period *Period
}

type policyID struct{ kind, name string }

// checkScope finds out whether this cluster has nothing in the scope, while others do. That is
// certain only after a complete scan of every namespace. Without one, its controls are not covered.
func (a *assessment) checkScope(ctx context.Context, reader store.Reader) (isOutside bool, err error) {
	if a.scope.IsZero() || a.asked.MeansNothing() {
		return false, nil
	}
	own, err := reader.Coverage(ctx, store.Filter{Clusters: []string{a.recorded.Name}, Namespaces: a.scope.Namespaces, Teams: a.scope.Teams, At: a.request.Filter.At})
	if err != nil || !own.Asked.MeansNothing() {
		return false, err
	}
	isOutside = len(a.asked.UnknownNamespaces)+len(a.asked.UnknownTeams) == 0 && len(a.request.Filter.Clusters) == 0 &&
		a.covered.Health == coverage.Complete && len(a.covered.Namespaces) == 0
	a.asked = own.Asked
	return isOutside, nil
}

// layOut gives each control its checks.
func (a *assessment) layOut(library Library, framework *Framework) {
	a.checks = map[policyID][]*Check{}
	index := indexRules(a.covered.Policies)
	for _, section := range framework.Sections {
		for _, d := range section.Controls {
			control := newControl(section.Title, d)
			a.controls = append(a.controls, control)
			a.addNaming(control, index, framework.Name+":"+d.ID, d).isOwn = true
			for _, included := range d.Includes {
				a.addNaming(control, index, included, library.definition(included))
			}
			for _, name := range d.Checks {
				s := control.addSource(name, d.Restricted)
				for _, rule := range index.byName[name] {
					a.addCheck(control, s, rule).takesAll = true
				}
			}
		}
	}
}

// addNaming adds to a control the rules that name it, or that name one which it includes.
func (a *assessment) addNaming(control *Control, index ruleIndex, named string, d definition) *source {
	framework, id := splitControl(named)
	named = framework + ":" + id
	s := control.addSource(named, d.Restricted)
	for _, rule := range index.byControl[named] {
		check := a.addCheck(control, s, rule)
		check.through = append(check.through, named)
	}
	for _, rule := range index.byControl[framework+":"+d.ReplacedBy] {
		if rule.policy.Kind == podSecurity {
			check := a.addCheck(control, s, rule)
			check.StandsIn = len(check.through) == 0
			check.through = append(check.through, named)
		}
	}
	return s
}

// addCheck gives a control one check for a rule, however many of its sources have that.
func (a *assessment) addCheck(control *Control, s *source, r ruleInForce) *Check {
	i := slices.IndexFunc(control.Checks, func(c *Check) bool { return c.id() == r.id() })
	if i < 0 {
		i = len(control.Checks)
		check := &Check{
			Policy: r.policy.Name, PolicyKind: r.policy.Kind, Rule: r.rule.Name, Description: r.rule.Description, Judged: r.rule.Judged,
			control: control, ruleInForce: r,
		}
		control.Checks = append(control.Checks, check)
		id := policyID{r.policy.Kind, r.policy.Name}
		a.checks[id] = append(a.checks[id], check)
	}
	s.checks = append(s.checks, control.Checks[i])
	return control.Checks[i]
}

// bearing lists the checks that a finding counts for, and their controls, each once.
func (a *assessment) bearing(f *finding.Finding) (checks []*Check, controls []*Control) {
	for _, check := range a.checks[policyID{f.PolicyKind, f.Policy}] {
		isOfRule := f.Rule == check.Rule || f.Rule == policy.WholePolicy || check.Rule == policy.WholePolicy
		if isOfRule && check.bears(f) {
			checks = append(checks, check)
			controls = append(controls, check.control)
		}
	}
	return checks, slices.Compact(controls)
}

func (a *assessment) assess(ctx context.Context, reader store.Reader) (Cluster, error) {
	if !a.request.Since.IsZero() {
		if err := a.addPeriod(ctx, reader); err != nil {
			return Cluster{}, err
		}
	}
	if err := a.addFindings(ctx, reader); err != nil {
		return Cluster{}, err
	}
	summary := map[Status]int{}
	for _, status := range Statuses() {
		summary[status] = 0
	}
	for _, control := range a.controls {
		a.conclude(control)
		summary[control.Status]++
	}
	vulnerabilities, err := a.vulnerabilities(ctx, reader)
	return Cluster{a.recorded, summary, a.period, a.controls, a.covered.Unchecked, vulnerabilities}, err
}

// filterAt asks about this cluster and the scope's teams. Scope.holds chooses the namespaces.
func (a *assessment) filterAt(at time.Time) store.Filter {
	return store.Filter{Clusters: []string{a.recorded.Name}, Teams: a.scope.Teams, Category: a.category(), At: at}
}

// addFindings asks about the very moment of the last scan, so that all answers agree even while
// another is being recorded.
func (a *assessment) addFindings(ctx context.Context, reader store.Reader) error {
	if a.recorded.ScannedAt.IsZero() || len(a.checks) == 0 && a.period == nil {
		return nil
	}
	filter := a.filterAt(latest(a.recorded.ScannedAt, a.recorded.KeptFrom))
	if a.period == nil { // A period counts the findings of every policy.
		for id := range a.checks {
			filter.Policies = append(filter.Policies, id.name)
		}
	}
	for record, err := range reader.AllFindings(ctx, filter, store.Worst) {
		if err != nil {
			return err
		}
		a.addFinding(record)
	}
	return nil
}

func (a *assessment) addFinding(record *store.Record) {
	f := findingOf(record)
	if f.Exception != nil && f.Exception.ExpiredAt(a.at) {
		f.Exception = nil // It ended between the scan and the moment that is asked about.
	}
	checks, controls := a.bearing(record.Finding)
	if !a.scope.holds(f.Resource) {
		if namespaceOf(f.Resource) == "" && f.Exception == nil {
			for _, control := range controls {
				control.clusterWide++
			}
		}
		return
	}
	for _, check := range checks {
		check.add(f)
	}
	for _, control := range controls {
		control.add(f)
		if a.lists(record.Finding) {
			control.list(f, a.request.Brief)
		}
	}
	if a.period != nil && !a.recorded.Retired() && f.Exception == nil && !f.DueAt.IsZero() && f.DueAt.Before(a.at) {
		for _, outcomes := range a.outcomesOf(f.Severity, controls) {
			outcomes.Overdue++
		}
	}
}

func (a *assessment) lists(found *finding.Finding) bool {
	f := a.request.Filter
	return (len(f.Policies) == 0 || slices.ContainsFunc(f.Policies, found.HasPolicy)) && allows(f.Severities, found.Severity) &&
		(f.Category == "" || f.Category == finding.CategoryOf(found.PolicyKind))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
