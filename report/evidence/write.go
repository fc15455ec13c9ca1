package evidence

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kubeassay/assay/report"
)

// Format writes a report in one way.
type Format struct {
	Name, MediaType, Extension string
	// Brief is set where it needs only the first findings.
	Brief bool
	write func(*bufio.Writer, *Report) error
}

func formats() []Format {
	return []Format{
		{"table", "text/plain; charset=utf-8", "txt", true, writeTable},
		{"html", "text/html; charset=utf-8", "html", true, writeHTML},
		{"csv", "text/csv; charset=utf-8", "csv", false, writeCSV},
		{"json", "application/json", "json", false, writeJSON},
	}
}

// FormatNames lists the formats, the default first.
func FormatNames() (names []string) {
	for _, f := range formats() {
		names = append(names, f.Name)
	}
	return names
}

// ParseFormat finds a format by its name.
func ParseFormat(name string) (Format, error) {
	for _, f := range formats() {
		if strings.EqualFold(f.Name, name) {
			return f, nil
		}
	}
	return Format{}, fmt.Errorf("%q is not a format for evidence: use one of %s", name, strings.Join(FormatNames(), ", "))
}

// Write writes the report.
func (f Format) Write(w io.Writer, r *Report) error {
	out := bufio.NewWriter(w)
	if err := f.write(out, r); err != nil {
		return err
	}
	return out.Flush()
}

func writeJSON(out *bufio.Writer, r *Report) error { return report.WriteJSON(out, r) }
