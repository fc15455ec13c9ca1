package report

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/scanner/finding"
)

// junitSuiteSize bounds what is held in memory. A rule with more findings gets several suites.
const junitSuiteSize = 5000

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit writes a suite for coverage and then a suite a rule, with a case a finding.
func writeJUnit(out *bufio.Writer, r *Report, _ Options) error {
	body := newSpool()
	encoder := xml.NewEncoder(body)
	encoder.Indent("  ", "  ")
	var total junitSuite
	suite := r.junitCoverage()
	flush := func() error {
		total.Tests += suite.Tests
		total.Failures += suite.Failures
		total.Errors += suite.Errors
		return encoder.Encode(suite)
	}
	first := true
	err := r.each(func(e Entry) error {
		if name := Printable(r.ruleID(e.Finding)); first || name != suite.Name || suite.Tests == junitSuiteSize {
			if err := flush(); err != nil {
				return err
			}
			suite, first = junitSuite{Name: name, Cases: suite.Cases[:0]}, false
		}
		suite.add(r.junitCase(e))
		return nil
	})
	if err != nil {
		return err
	}
	if err := flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s<testsuites name=\"assay\" tests=\"%d\" failures=\"%d\" errors=\"%d\">\n", xml.Header, total.Tests, total.Failures, total.Errors)
	if err := body.release(out); err != nil {
		return err
	}
	_, err = out.WriteString("\n</testsuites>\n")
	return err
}

func (s *junitSuite) add(c junitCase) {
	c.Class = s.Name
	s.Cases = append(s.Cases, c)
	s.Tests++
	switch {
	case c.Failure != nil:
		s.Failures++
	case c.Error != nil:
		s.Errors++
	case c.Skipped != nil:
		s.Skipped++
	}
}

// junitCoverage has an error for each gap, or else one passing case: readers reject a file with none.
func (r *Report) junitCoverage() junitSuite {
	suite := junitSuite{Name: "coverage", Output: strings.Join(r.notes(), "\n")}
	for _, g := range r.coverage.Gaps {
		suite.add(junitCase{Name: Printable(g.Name()), Error: &junitOutcome{Message: Printable("Not checked: " + g.Reason), Type: notChecked}})
	}
	if suite.Tests == 0 {
		suite.add(junitCase{Name: "no gaps"})
	}
	return suite
}

func (r *Report) junitCase(e Entry) junitCase {
	c := junitCase{Name: e.Resource.String()}
	if r.isFleet() {
		c.Name += " in " + e.Cluster
	}
	c.Name = Printable(c.Name)
	if e.Location != nil {
		c.File, c.Line = Printable(e.Location.File), e.Location.Line
	}
	// Some readers show only the text, and others only the attribute.
	outcome := &junitOutcome{Message: Printable(Problem(e.Finding)), Type: string(e.Severity)}
	outcome.Text = string(e.Severity) + ": " + outcome.Message
	if e.Remediation != "" {
		outcome.Text += "\nFix: " + Printable(e.Remediation)
	}
	switch {
	case e.Exception != nil:
		c.Skipped = &junitOutcome{Message: Printable(exceptedBy(e.Exception))}
	case e.Baseline == Known:
		c.Skipped = &junitOutcome{Message: "Known from the baseline: " + outcome.Message}
	case e.Result == finding.Error:
		c.Error = outcome
	default:
		c.Failure = outcome
	}
	return c
}
