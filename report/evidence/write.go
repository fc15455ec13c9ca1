package evidence

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kubeassay/assay/report"
)

// Format writes a report in one way.
type Format func(*bufio.Writer, *Report) error

// FormatNames lists the formats, the default first.
func FormatNames() []string { return []string{"table", "html", "csv", "json"} }

// ParseFormat finds a format by its name.
func ParseFormat(name string) (Format, error) {
	format := map[string]Format{"table": writeTable, "html": writeHTML, "csv": writeCSV, "json": writeJSON}[strings.ToLower(name)]
	if format == nil {
		return nil, fmt.Errorf("%q is not a format for evidence: use one of %s", name, strings.Join(FormatNames(), ", "))
	}
	return format, nil
}

// Write writes the report.
func (f Format) Write(w io.Writer, r *Report) error {
	out := bufio.NewWriter(w)
	if err := f(out, r); err != nil {
		return err
	}
	return out.Flush()
}

func writeJSON(out *bufio.Writer, r *Report) error { return report.WriteJSON(out, r) }
