package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/store"
)

// diffRows is how many findings of each kind of change the table shows, unless asked for all.
const diffRows = 40

// Diff is what changed in a period.
type Diff struct {
	Since    time.Time
	Changes  iter.Seq2[store.Change, error]
	Coverage coverage.Coverage
	// Fleet makes the table name clusters, and All makes it show every change.
	Fleet, All bool

	// missing is the store's word that some cluster's history starts within the period.
	missing error
}

// Write writes the changes as they are read. JSON that an error cut short is never a whole document.
// store.ErrChangesMissing cuts nothing short, and is returned after the whole answer.
func (d *Diff) Write(w io.Writer, format answer.Format) error {
	if err := d.write(w, format); err != nil {
		return err
	}
	return d.missing
}

func (d *Diff) write(w io.Writer, format answer.Format) error {
	switch format {
	case answer.JSON:
		return d.writeJSON(w)
	case answer.CSV:
		var failed error
		err := answer.Answer{
			Columns: []string{"change", "at", "close_reason", "cluster", "severity", "policy", "rule", "kind", "namespace", "name", "team", "message", "excepted", "fingerprint", "instance", "new_items"},
			Rows: func(add func(...string)) {
				failed = d.each(func(c store.Change) error {
					add(c.Change, report.Timestamp(c.At), closeReason(c), c.Cluster, string(c.Severity), c.Policy, c.Rule,
						c.Resource.Kind, c.Resource.Namespace, c.Resource.Name, c.Team, c.Message, fmt.Sprint(c.Exception != nil), c.Fingerprint,
						c.Instance, newItems(c))
					return nil
				})
			},
		}.Write(w, answer.CSV)
		return cmp.Or(failed, err)
	}
	return d.writeTable(w)
}

func (d *Diff) each(visit func(store.Change) error) error {
	for change, err := range d.Changes {
		if errors.Is(err, store.ErrChangesMissing) {
			d.missing = err
			break
		}
		if err == nil {
			err = visit(change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func closeReason(c store.Change) string {
	if c.Change != "closed" {
		return ""
	}
	return string(c.CloseReason)
}

func newItems(c store.Change) string {
	if c.Change != "grew" {
		return ""
	}
	return strings.Join(c.NewItems, ", ")
}

func (d *Diff) writeJSON(w io.Writer) error {
	head, err := report.JSONMembers(d.Coverage)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // it keeps its first error for Flush
	_, _ = fmt.Fprintf(out, "{%s,\n  \"since\": %q,\n  \"changes\": [", head, report.Timestamp(d.Since))
	separator := "\n    "
	err = d.each(func(c store.Change) error {
		line, err := json.Marshal(c)
		_, _ = out.WriteString(separator + string(report.EscapeControls(line)))
		separator = ",\n    "
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func (d *Diff) writeTable(w io.Writer) error {
	counts, shown := map[string]int{}, map[string][]store.Change{}
	err := d.each(func(c store.Change) error {
		counts[c.Change]++
		if d.All || counts[c.Change] <= diffRows {
			shown[c.Change] = append(shown[c.Change], c)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return answer.Answer{Text: func(t *answer.Text) {
		for _, kind := range [][2]string{{"opened", "Opened"}, {"reopened", "Came back"}, {"grew", "Gained items"}, {"closed", "Closed"}} {
			if changes := shown[kind[0]]; len(changes) > 0 {
				t.Linef("%s (%s)", kind[1], report.Number(counts[kind[0]]))
				d.writeChanges(t, changes)
				if more := counts[kind[0]] - len(changes); more > 0 {
					t.Linef("  ... and %s more; --all lists them", report.Number(more))
				}
				t.Row()
			}
		}
		summary := fmt.Sprintf("%s opened, %s came back, %s closed", report.Number(counts["opened"]), report.Number(counts["reopened"]), report.Number(counts["closed"]))
		if counts["grew"] > 0 {
			summary += ", " + report.Number(counts["grew"]) + " gained items"
		}
		t.Linef("Since %s: %s.", report.Moment(d.Since), summary)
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
		var notes []string
		if items := newItems(c); items != "" {
			notes = append(notes, "now also "+items)
		}
		if reason := closeReason(c); reason != "" {
			notes = append(notes, strings.ReplaceAll(reason, "_", " "))
		} else if !c.ClosedAt.IsZero() {
			notes = append(notes, "closed since")
		}
		if c.Exception != nil {
			notes = append(notes, "excepted")
		}
		object := c.Resource.String()
		if d.Fleet {
			object = c.Cluster + ": " + object
		}
		if len(notes) > 0 {
			object += " (" + strings.Join(notes, ", ") + ")"
		}
		t.Linef("    %s %s  %s", c.Fingerprint[:8], c.At.Format("01-02 15:04"), object)
	}
}
