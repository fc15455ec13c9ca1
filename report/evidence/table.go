package evidence

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/kubeassay/assay/report"
)

// writeTable gives a line a control: enough to see where things stand before making the document.
func writeTable(out *bufio.Writer, r *Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s, as of %s\n", report.Printable(r.Title), report.Moment(r.At))
	for _, cluster := range r.Clusters {
		fmt.Fprintf(table, "\n%s\n\nSTATUS\tFAILING\tCONTROL\n", report.Printable(cluster.Name+": "+cluster.ScanUsed()))
		for _, c := range cluster.Controls {
			failing, name := "", c.ID
			if c.Failed > 0 {
				failing = report.Number(c.Failed)
			}
			if strings.Trim(c.ID, "0123456789.") == "" {
				name += " " + c.Title // A number says nothing by itself.
			}
			fmt.Fprintf(table, "%s\t%s\t%s\n", c.Status.Label(), cmp.Or(failing, "-"), report.Printable(name))
		}
		s := cluster.Summary
		fmt.Fprintf(table, "\n%d failed, %d not covered, %d excepted, %d passed.\n", s[Failed], s[NotCovered], s[Excepted], s[Passed])
	}
	fmt.Fprintln(table, r.Verdict())
	fmt.Fprintln(table, "For the checks, findings and reasons, add -o html, -o csv or -o json.")
	return table.Flush()
}

// Verdict says whether the scans behind the evidence were whole.
func (r *Report) Verdict() string { return report.Verdict(r.Coverage) }

// ScanUsed names the scan that the evidence rests on.
func (c Cluster) ScanUsed() string {
	if c.ScanID == 0 {
		return "no scan had given a result"
	}
	used := fmt.Sprintf("scan %d of %s, %s", c.ScanID, report.Moment(c.ScannedAt), c.Status)
	if c.Stale {
		used += ", stale"
	}
	if !c.FailedAt.IsZero() {
		used += "; a later scan failed"
	}
	return used
}
