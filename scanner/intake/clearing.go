package intake

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
)

// verdictOn says what a statement shows of a check that failed before. A pass shows it fixed. A skip
// shows that the scanner no longer applies it, and so does its absence from the scanner's report on
// this very object. Its absence from any other report shows nothing: Falco's hold only recent events.
func (s statement) verdictOn(c check) finding.CloseReason {
	verdict := finding.Unproved
	for _, given := range s.results {
		said := given.check.Value()
		switch {
		case said == c && given.outcome.isFinding():
			return finding.Unproved
		case said == c && given.outcome == passed:
			verdict = finding.Fixed
		case verdict == finding.Unproved && (said == c || said.source == c.source && s.isScope):
			verdict = finding.OutOfScope
		}
	}
	if s.report.problem != "" {
		return finding.Unproved
	}
	return verdict
}

// prove clears a sighting once reports have cleared every current object of the kind on which it was seen.
func (all *statements) prove(open finding.Open) (finding.CloseReason, []finding.Sighting) {
	source, name, _ := strings.Cut(open.Policy, ":")
	c := check{source, name, open.Rule}
	if all.left.has(c) {
		return finding.OutOfScope, nil
	}
	if !all.whole {
		return finding.AwaitingReport, open.Sightings
	}
	key := keyOfFinding(open)
	owner, w := all.byOwner[key], all.workloads.byKey[key]
	// A finding on a report stands for the whole cluster, so deleting the report does not close it.
	isReport := slices.Contains(policyReportKinds(), schema.GroupKind{Group: open.Group, Kind: open.Kind})
	switch {
	case owner == nil && w == nil && !isReport:
		return finding.Unproved, open.Sightings
	case owner == nil || len(open.Sightings) == 0:
		return finding.AwaitingReport, open.Sightings
	}
	reason := finding.Fixed
	var uncleared []finding.Sighting
	for _, sighting := range open.Sightings {
		switch owner.clears(c, sighting, w) {
		case finding.Unproved:
			uncleared = append(uncleared, sighting)
		case finding.OutOfScope:
			reason = finding.OutOfScope
		}
	}
	if len(uncleared) > 0 {
		return finding.AwaitingReport, uncleared
	}
	return reason, nil
}

func (r *reported) clears(c check, sighting finding.Sighting, w *workload) finding.CloseReason {
	verdicts := map[[2]string]finding.CloseReason{}
	for _, s := range r.statements {
		believable := (s.isClusterWide() || !sighting.ClusterWide) && !slices.Contains(sighting.Contradicted, s.report.id)
		if !believable || s.about.Kind != sighting.Kind || s.item != sighting.Item {
			continue
		}
		name := [2]string{s.about.Namespace, s.about.Name}
		if verdict := s.verdictOn(c); verdict.Closes() && verdicts[name] != finding.Fixed {
			verdicts[name] = verdict
		}
	}
	var needed [][2]string
	if w != nil {
		for _, member := range w.ofKind(sighting.Kind) {
			needed = append(needed, [2]string{member.Namespace, member.Name})
		}
	}
	if needed == nil {
		needed = [][2]string{{r.resource.Namespace, r.resource.Name}}
	}
	reason := finding.Fixed
	for _, name := range needed {
		switch verdicts[name] {
		case finding.Unproved:
			return finding.Unproved
		case finding.OutOfScope:
			reason = finding.OutOfScope
		}
	}
	return reason
}
