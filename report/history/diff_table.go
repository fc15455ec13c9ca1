package history

import (
	"io"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/store"
)

// tableRows is how many findings of each kind of change the table shows, unless asked for all.
const tableRows = 40

func (d *Diff) writeTable(w io.Writer) error {
	all, teams, err := d.tally(tableRows, 0)
	if err != nil {
		return err
	}
	return answer.Answer{Text: func(t *answer.Text) {
		for _, kind := range changeKinds() {
			if changes := all.shown[kind.name]; len(changes) > 0 {
				t.Linef("%s (%s)", kind.title, report.Number(all.counts[kind.name]))
				d.writeChanges(t, changes)
				if more := all.counts[kind.name] - len(changes); more > 0 {
					t.Linef("  ... and %s more; --all lists them", report.Number(more))
				}
				t.Row()
			}
		}
		if len(teams) > 1 {
			t.Row(strings.Split(strings.ToUpper(teamColumns), ",")...)
			for _, team := range teams {
				t.Row(append([]string{Label(team.team)}, team.cells()...)...)
			}
			t.Row()
		}
		t.Linef("Since %s: %s.", report.Moment(d.Since), all.summary())
	}}.Write(w, answer.Table)
}

// writeChanges names a rule once, above the objects that it concerns.
func (d *Diff) writeChanges(t *answer.Text, changes []store.Change) {
	var heading string
	for _, c := range changes {
		if rule := strings.ToUpper(string(c.Severity)) + " " + c.Policy + "/" + c.RuleName(); rule != heading {
			heading = rule
			t.Row("  " + heading)
		}
		object := d.objectOf(c)
		if notes := notesOn(c); notes != "" {
			object += " (" + notes + ")"
		}
		if c.Team != "" {
			object += "  team " + c.Team
		}
		t.Linef("    %s %s  %s", c.Fingerprint[:8], c.At.Format("01-02 15:04"), object)
	}
}
