// Package answer writes the answer to a question as a table, as JSON or as CSV.
package answer

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
)

// Format is table, json or csv. It is a flag's value, and the zero value is table.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	CSV   Format = "csv"
)

func (f *Format) String() string { return string(cmp.Or(*f, Table)) }

// Type names the value in a flag's help.
func (*Format) Type() string { return "format" }

// Set reads a format's name.
func (f *Format) Set(name string) error {
	format := Format(strings.ToLower(name))
	if !slices.Contains([]Format{Table, JSON, CSV}, format) {
		return fmt.Errorf("%q is not a format: use table, json or csv", name)
	}
	*f = format
	return nil
}

// Answer is one answer in all three formats.
type Answer struct {
	// Value is encoded as the JSON.
	Value any
	// Coverage, if set, adds its status and gaps to the JSON, which must then be an object.
	Coverage *coverage.Coverage
	// Columns and Rows are the CSV. Rows calls add for each.
	Columns []string
	Rows    func(add func(cells ...string))
	// Text is the table.
	Text func(*Text)
}

// Write writes the answer in a format.
func (a Answer) Write(w io.Writer, format Format) error {
	out := bufio.NewWriter(w)
	var err error
	switch format {
	case JSON:
		err = a.writeJSON(out)
	case CSV:
		sheet := report.NewSheet(out, a.Columns...)
		a.Rows(func(cells ...string) { _ = sheet.Row(cells...) }) // Flush reports the error
		err = sheet.Flush()
	default:
		text := &Text{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
		a.Text(text)
		err = text.out.Flush()
	}
	return cmp.Or(err, out.Flush())
}

// Covered returns the answer with the coverage that it rests on.
func (a Answer) Covered(c coverage.Coverage) Answer {
	a.Coverage = &c
	return a
}

func (a Answer) writeJSON(out io.Writer) error {
	if a.Coverage == nil {
		return report.WriteJSON(out, a.Value)
	}
	head, err := report.JSONMembers(a.Coverage)
	if err != nil {
		return err
	}
	body, err := report.JSONMembers(a.Value)
	if err == nil {
		_, err = io.WriteString(out, "{"+head+","+body+"\n}\n")
	}
	return err
}

// Text writes lines for a terminal. Whatever it is given stays text.
type Text struct{ out *tabwriter.Writer }

// Row writes cells that line up with those of the rows next to it. One cell is a plain line.
func (t *Text) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = report.Printable(cell)
	}
	_, _ = io.WriteString(t.out, strings.Join(cells, "\t")+"\n") // Flush reports the error
}

// Linef writes a line.
func (t *Text) Linef(format string, args ...any) { t.Row(fmt.Sprintf(format, args...)) }
