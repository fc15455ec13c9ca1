package evidence

import (
	"bufio"
	_ "embed"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

// htmlFindings is how many findings the document lists under a control or an exception.
const htmlFindings = 50

//go:embed evidence.html
var htmlTemplate string

func writeHTML(out *bufio.Writer, r *Report) error {
	document, err := report.Document(htmlTemplate)
	if err != nil {
		return err
	}
	return document.Execute(out, r)
}

// Statuses lists the statuses, the one that most needs attention first.
func (*Report) Statuses() []Status { return []Status{Failed, NotCovered, Excepted, Passed} }

// findingGroup holds the first findings that share an exception, or that have none.
type findingGroup struct {
	Exception *finding.Exception
	Findings  []*Finding
	More      int
}

// Groups lists the findings without an exception, and then those of each exception.
func (c *Control) Groups() []*findingGroup {
	groups := []*findingGroup{{}}
	byException := map[finding.Exception]*findingGroup{}
	for _, f := range c.Findings {
		group := groups[0]
		if f.Exception != nil {
			group = byException[*f.Exception]
			if group == nil {
				group = &findingGroup{Exception: f.Exception}
				byException[*f.Exception], groups = group, append(groups, group)
			}
		}
		if len(group.Findings) < htmlFindings {
			group.Findings = append(group.Findings, f)
		} else {
			group.More++
		}
	}
	return groups
}
