package evidence

import (
	"bufio"
	_ "embed"

	"github.com/kubeassay/assay/report"
)

//go:embed evidence.html
var htmlTemplate string

func writeHTML(out *bufio.Writer, r *Report) error {
	document, err := report.Document(htmlTemplate)
	if err != nil {
		return err
	}
	return document.Execute(out, struct {
		*Report
		Statuses []Status
	}{r, Statuses()})
}
