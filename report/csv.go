package report

import (
	"bufio"
	"encoding/csv"
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/kubeassay/assay/scanner/finding"
)

const csvColumns = "cluster,result,severity,policy,rule,message,api_version,kind,namespace,name,team,pods,field,file,line," +
	"opened_at,baseline,exception,exception_reason,exception_owner,exception_expires,remediation,controls,policy_kind,fingerprint," +
	"instance,items,exposure,reaches,manager,source"

// writeCSV writes a row a gap and then a row a finding. The result column tells them apart.
func writeCSV(out *bufio.Writer, r *Report, _ Options) error {
	columns := strings.Split(csvColumns, ",")
	sheet := NewSheet(out, columns...)
	for _, g := range r.coverage.Gaps {
		if err := sheet.Row(r.clusterOf(Entry{Cluster: g.Cluster}), "gap", "", "", notChecked, g.Subject+": "+g.Reason); err != nil {
			return err
		}
	}
	err := r.each(func(e Entry) error {
		var file, line string
		if e.Location != nil {
			file, line = e.Location.File, strconv.Itoa(e.Location.Line)
		}
		var exception finding.Exception
		if e.Exception != nil {
			exception = *e.Exception
		}
		return sheet.Row(r.clusterOf(e), string(e.Result), string(e.Severity), e.Policy, e.Rule, e.Message,
			e.Resource.APIVersion, e.Resource.Kind, e.Resource.Namespace, e.Resource.Name, e.Team, strconv.Itoa(e.Pods), e.Field, file, line,
			Timestamp(e.OpenedAt), string(e.Baseline), exception.Name, exception.Reason, exception.Owner, Timestamp(exception.Expires),
			e.Remediation, strings.Join(e.Controls, " "), e.PolicyKind, e.Fingerprint,
			e.Instance, strings.Join(e.Items, ", "), string(e.Exposure), string(e.Reaches), e.Origin.Manager, e.Origin.SourceText())
	})
	if err != nil {
		// CSV has no closing bracket whose absence would give a short file away.
		_ = sheet.Row("", "gap", "", "", notChecked, "report: an error cut it short")
	}
	return errors.Join(err, sheet.Flush())
}

// Timestamp writes a time as RFC 3339 in UTC, and the zero time as nothing.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// Sheet writes CSV in which no cell can run as a formula.
type Sheet struct {
	writer *csv.Writer
	row    []string
}

// NewSheet starts a sheet with its header.
func NewSheet(out *bufio.Writer, columns ...string) *Sheet {
	sheet := &Sheet{csv.NewWriter(out), make([]string, len(columns))}
	_ = sheet.Row(columns...) // Flush reports the error.
	return sheet
}

// Row writes one row. Cells that are left off at its end are empty.
func (s *Sheet) Row(cells ...string) error {
	clear(s.row)
	for i, cell := range cells {
		s.row[i] = inert(cell)
	}
	return s.writer.Write(s.row)
}

// Flush writes what is buffered.
func (s *Sheet) Flush() error {
	s.writer.Flush()
	return s.writer.Error()
}

// inert puts an apostrophe before what a spreadsheet would take for a formula. That holds after a
// semicolon too, which starts a cell in the locales that use it as their separator.
func inert(cell string) string {
	cell = Printable(cell)
	if !startsFormula(cell) && !strings.Contains(cell, ";") {
		return cell
	}
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		if startsFormula(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func startsFormula(text string) bool {
	for _, r := range text {
		if r != '"' && !unicode.IsSpace(r) {
			return strings.ContainsRune("=+-@\uff1d\uff0b\uff0d\uff20", r) // The last four are the full-width forms.
		}
	}
	return false
}
