package evidence

import (
	"bufio"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
)

const csvColumns = "row,framework,at,cluster,scan,scanned_at,control,title,status,uncovered,check,judged,failed,errors,excepted," +
	"result,severity,kind,namespace,name,team,message,opened_at,exception,exception_reason,exception_owner,exception_expires,fingerprint"

// writeCSV writes a row for each control, each of its checks and each of its findings. The first
// column says which, and every row names its control, so that any filter leaves it readable.
func writeCSV(out *bufio.Writer, r *Report) error {
	sheet := report.NewSheet(out, strings.Split(csvColumns, ",")...)
	var err error
	for _, cluster := range r.Clusters {
		scan := ""
		if cluster.ScanID != 0 {
			scan = strconv.FormatInt(cluster.ScanID, 10)
		}
		for _, c := range cluster.Controls {
			lead := []string{r.Framework, report.Timestamp(r.At), cluster.Name, scan, report.Timestamp(cluster.ScannedAt), c.ID, c.Title, string(c.Status)}
			row := func(kind string, cells ...[]string) {
				if err == nil {
					err = sheet.Row(slices.Concat([]string{kind}, lead, slices.Concat(cells...))...)
				}
			}
			row("control", []string{strings.Join(c.Uncovered, " "), "", ""}, c.cells())
			for _, check := range c.Checks {
				row("check", []string{"", check.Name(), strconv.Itoa(check.Judged)}, check.cells())
			}
			for _, f := range c.Findings {
				exception := make([]string, 4)
				if e := f.Exception; e != nil {
					exception = []string{e.Name, e.Reason, e.Owner, report.Timestamp(e.Expires)}
				}
				row("finding", []string{
					"", f.Policy + "/" + finding.Key{Rule: f.Rule, Instance: f.Instance}.RuleName(), "", "", "", "", string(f.Result), string(f.Severity),
					f.Resource.Kind, f.Resource.Namespace, f.Resource.Name, f.Team, f.Message, report.Timestamp(f.OpenedAt),
				}, exception, []string{f.Fingerprint})
			}
		}
	}
	return errors.Join(err, sheet.Flush())
}

func (c counts) cells() []string {
	return []string{strconv.Itoa(c.Failed), strconv.Itoa(c.Errors), strconv.Itoa(c.Excepted)}
}
