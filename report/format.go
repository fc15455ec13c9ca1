package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Format is a way to write a report.
type Format struct {
	Name string
	// MediaType and Extension describe a file in this format.
	MediaType, Extension string

	// A bufio.Writer keeps its first error, so formats may leave write errors to the final flush.
	write func(*bufio.Writer, *Report, Options) error
}

// Formats lists every format, the default first.
func Formats() []Format {
	return []Format{
		{"table", "text/plain; charset=utf-8", "txt", writeTable},
		{"json", "application/json", "json", writeJSON},
		{"csv", "text/csv; charset=utf-8", "csv", writeCSV},
		{"sarif", "application/sarif+json", "sarif", writeSARIF},
		{"junit", "application/xml", "xml", writeJUnit},
		{"markdown", "text/markdown; charset=utf-8", "md", writeMarkdown},
		{"html", "text/html; charset=utf-8", "html", writeHTML},
		{"openreports", "application/json", "json", writeOpenReports},
	}
}

// FormatNames lists the formats' names, for help texts and completion.
func FormatNames() []string {
	var names []string
	for _, format := range Formats() {
		names = append(names, format.Name)
	}
	return names
}

// ParseFormat finds a format by its name.
func ParseFormat(name string) (Format, error) {
	for _, format := range Formats() {
		if strings.EqualFold(format.Name, name) {
			return format, nil
		}
	}
	return Format{}, fmt.Errorf("%q is not a format: use one of %s", name, strings.Join(FormatNames(), ", "))
}

// Write writes the report. Output that an error cut short never looks like a whole report.
func (f Format) Write(w io.Writer, r *Report, options Options) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := f.write(out, r, options); err != nil {
		return err
	}
	return out.Flush()
}

// Options adjust how a report looks. The zero value suits a file.
type Options struct {
	// Color and Width apply to the table. A Width of zero means 80.
	Color bool
	Width int
	// All makes the table list every finding, however many there are. Its flag is --all.
	All bool
	// Version is assay's own, for the formats that name their tool.
	Version string
}

// OptionsFor returns the colour and width that suit w: plain and 80 wide, unless it is a terminal.
func OptionsFor(w io.Writer) Options {
	file, ok := w.(*os.File)
	if !ok {
		return Options{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Options{}
	}
	return Options{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}
