package history

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/store"
)

// Markdown is a format that only a Diff has.
const Markdown answer.Format = "markdown"

// DiffFormats lists the formats of a Diff, the default first.
func DiffFormats() []answer.Format {
	return []answer.Format{answer.Table, Markdown, answer.JSON, answer.CSV}
}

// Diff is what changed in a period.
type Diff struct {
	Since, Until time.Time
	Changes      iter.Seq2[store.Change, error]
	Coverage     coverage.Coverage
	// Fleet makes the table and Markdown name clusters, and All makes them show every change.
	Fleet, All bool
	// Pages is where Markdown links findings to, or nil.
	Pages *url.URL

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
	case Markdown:
		return d.writeMarkdown(w)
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
