package paths

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/fleet"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/access"
)

// Review shows an access review: the changes where it has a period, and else the holders.
func Review(review *fleet.Review) answer.Answer {
	listed := review.Listed()
	return answer.Answer{
		Value:    review,
		Coverage: &review.Coverage,
		Columns:  []string{"cluster", "change", "at", "kind", "namespace", "name", "right", "in_namespace", "only", "binding", "role"},
		Rows: func(add func(...string)) {
			for _, gap := range review.Coverage.Gaps { // A sheet that is handed to an auditor must not look whole.
				add(gap.Cluster, "not-checked", "", "", "", gap.Gap.Subject+": "+gap.Reason)
			}
			for _, a := range listed {
				for _, via := range a.Via {
					add(a.Cluster, a.Change, report.Timestamp(a.At), a.Subject.Kind, a.Subject.Namespace, a.Subject.Name,
						a.Right, a.Namespace, strings.Join(a.Only, ", "), via.Binding.String(), via.Role.String())
				}
			}
		},
		Text: func(t *answer.Text) {
			lines := Lines(listed)
			switch {
			case len(lines) == 0 && review.Since.IsZero():
				t.Linef("No binding that was read gives a dangerous right.")
			case len(lines) == 0:
				t.Linef("In what was read, nobody gained or lost a dangerous right since %s.", report.Moment(review.Since))
			case review.Since.IsZero():
				t.Row("CLUSTER", "SUBJECT", "WHERE", "THROUGH", "RIGHTS")
			default:
				t.Row("SEEN", "CHANGE", "CLUSTER", "SUBJECT", "WHERE", "THROUGH", "RIGHTS")
			}
			for _, l := range lines {
				cells := []string{l.Cluster, l.Subject.String(), l.Where(), l.Through(), strings.Join(l.Rights, ", ")}
				if l.Change != "" {
					cells = append([]string{report.Moment(l.At), l.Change}, cells...)
				}
				t.Row(cells...)
			}
		},
	}
}

// Line is the rights that one subject has through one binding.
type Line struct {
	fleet.Access
	access.Via
	Rights []string
}

// Where names the namespace, or the whole cluster.
func (l Line) Where() string { return cmp.Or(l.Namespace, "(cluster-wide)") }

// Through names the binding and its role.
func (l Line) Through() string {
	return l.Binding.Kind + " " + l.Binding.Name + " to " + l.Role.Kind + " " + l.Role.Name
}

// Lines gathers rights by their bindings, which is how a reviewer revokes them.
func Lines(listed []fleet.Access) []Line {
	var lines []Line
	start := 0
	for _, a := range listed {
		if start < len(lines) {
			if first := lines[start]; first.Cluster != a.Cluster || first.Subject != a.Subject || first.Change != a.Change || !first.At.Equal(a.At) {
				start = len(lines)
			}
		}
		right := a.Right
		if len(a.Only) > 0 {
			right += " (only " + strings.Join(a.Only, " ") + ")"
		}
		for _, via := range a.Via {
			i := slices.IndexFunc(lines[start:], func(l Line) bool { return l.Via == via })
			if i < 0 {
				i = len(lines) - start
				lines = append(lines, Line{Access: a, Via: via})
			}
			lines[start+i].Rights = append(lines[start+i].Rights, right)
		}
	}
	return lines
}
