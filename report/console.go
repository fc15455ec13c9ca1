package report

import (
	"bufio"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/kubeassay/assay/scanner/finding"
)

// style holds the parameters of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	good   style = "32"
	alarm  style = "1;33"
	remedy style = "36"
)

func severityStyle(severity finding.Severity) style {
	switch severity {
	case finding.Critical:
		return "1;31"
	case finding.High:
		return "31"
	case finding.Medium:
		return "33"
	case finding.Low:
		return "34"
	}
	return dim
}

// console lays text out in lines of a given width. All text goes through Printable.
type console struct {
	out   *bufio.Writer
	color bool
	width int
}

// span is a run of words in one style.
type span struct {
	style style
	text  string
}

// paragraph wraps spans between words, indenting the first line and the others as given. A word
// wider than the line stays whole, so that names and paths can be copied.
func (c *console) paragraph(first, hanging int, spans ...span) {
	var line strings.Builder
	line.WriteString(strings.Repeat(" ", first))
	column, empty := first, true
	for _, s := range spans {
		var run []string
		flush := func() {
			line.WriteString(c.paint(s.style, strings.Join(run, "")))
			run = run[:0]
		}
		for word := range strings.FieldsSeq(Printable(s.text)) {
			cells := cellsOf(word)
			switch {
			case empty:
			case column+1+cells > c.width:
				flush()
				line.WriteString("\n" + strings.Repeat(" ", hanging))
				column = hanging
			default:
				run = append(run, " ")
				column++
			}
			run = append(run, word)
			column, empty = column+cells, false
		}
		flush()
	}
	c.line(line.String())
}

func (c *console) line(text string) { _, _ = c.out.WriteString(text + "\n") }

func (c *console) paint(s style, text string) string {
	if !c.color || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// cellsOf is the number of terminal cells that text takes.
func cellsOf(text string) int {
	cells := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			cells += 2
		case r < unicode.MaxASCII || !unicode.Is(unicode.Mn, r):
			cells++
		}
	}
	return cells
}
