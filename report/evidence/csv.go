package evidence

import (
	"bufio"
	"cmp"
	"strconv"
	"strings"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

const csvColumns = "row,framework,at,cluster,scan,scanned_at,control,title,status,uncovered,check,judged,failed,errors,excepted," +
	"result,severity,kind,namespace,name,team,message,opened_at,exception,exception_reason,exception_owner,exception_expires,fingerprint," +
	"scope,since,until,due_at,fixed_at,opened,fixed,fixed_in_time,fixed_late,deleted,left_audit,overdue"

// cells are some of a row's, by their column.
type cells map[string]string

// writeCSV writes a row for each warning, control, check and finding, and for what a period holds.
// The first column says which. Every row repeats what it belongs to, so that any filter leaves it readable.
func writeCSV(out *bufio.Writer, r *Report) error {
	columns := strings.Split(csvColumns, ",")
	sheet := report.NewSheet(out, columns...)
	ofReport := cells{"framework": r.Framework, "at": report.Timestamp(r.At), "scope": r.Scope.String(), "since": report.Timestamp(r.Since)}
	var ofCluster cells
	add := func(kind string, parts ...cells) {
		row := make([]string, len(columns))
		for i, column := range columns {
			for _, part := range parts {
				row[i] = cmp.Or(row[i], part[column])
			}
			row[i] = cmp.Or(row[i], ofCluster[column], ofReport[column])
		}
		row[0] = kind
		_ = sheet.Row(row...) // Flush reports the error.
	}
	for _, warning := range r.Warnings {
		add("warning", cells{"message": warning})
	}
	for _, cluster := range r.Clusters {
		ofCluster = cells{"cluster": cluster.Name, "scanned_at": report.Timestamp(cluster.ScannedAt)}
		if cluster.ScanID != 0 {
			ofCluster["scan"] = strconv.FormatInt(cluster.ScanID, 10)
		}
		for _, c := range cluster.Controls {
			c.addRows(add)
		}
		if cluster.Period != nil {
			cluster.Period.addRows(add)
		}
	}
	return sheet.Flush()
}

func (c *Control) addRows(add func(string, ...cells)) {
	own := cells{"control": c.ID, "title": c.Title, "status": string(c.Status)}
	add("control", own, cells{"uncovered": strings.Join(c.Uncovered, " ")}, c.cells(), c.Period.cells())
	for _, check := range c.Checks {
		add("check", own, cells{"check": check.Name(), "judged": strconv.Itoa(check.Judged)}, check.cells())
	}
	for _, f := range c.Findings {
		add("finding", own, f.cells(), exceptionCells(f.Exception))
	}
}

func (p *Period) addRows(add func(string, ...cells)) {
	add("scans", cells{"message": p.Continuity()})
	for _, b := range p.Breaks {
		add("break", stretchCells(b))
	}
	for _, severity := range finding.Severities() {
		add("period", cells{"severity": string(severity)}, p.BySeverity[severity].cells())
	}
	for _, f := range p.Late {
		add("fixed-late", f.cells())
	}
	for _, e := range p.Exceptions {
		add("exception", exceptionCells(&e.Exception), stretchCells(e.Stretch), cells{"excepted": strconv.Itoa(e.Findings)})
	}
}

func (c counts) cells() cells {
	return cells{"failed": strconv.Itoa(c.Failed), "errors": strconv.Itoa(c.Errors), "excepted": strconv.Itoa(c.Excepted)}
}

func (o *Outcomes) cells() cells {
	if o == nil {
		return nil
	}
	n := strconv.Itoa
	return cells{
		"opened": n(o.Opened), "fixed": n(o.Fixed), "fixed_in_time": n(o.FixedInTime), "fixed_late": n(o.FixedLate),
		"deleted": n(o.Deleted), "left_audit": n(o.LeftAudit), "overdue": n(o.Overdue),
	}
}

func (f *Finding) cells() cells {
	return cells{
		"check": f.Check(), "result": string(f.Result), "severity": string(f.Severity), "fingerprint": f.Fingerprint,
		"kind": f.Resource.Kind, "namespace": f.Resource.Namespace, "name": f.Resource.Name, "team": f.Team, "message": f.Message,
		"opened_at": report.Timestamp(f.OpenedAt), "due_at": report.Timestamp(f.DueAt), "fixed_at": report.Timestamp(f.FixedAt),
	}
}

func exceptionCells(e *finding.Exception) cells {
	if e == nil {
		return nil
	}
	return cells{"exception": e.Name, "exception_reason": e.Reason, "exception_owner": e.Owner, "exception_expires": report.Timestamp(e.Expires)}
}

func stretchCells(s store.Stretch) cells {
	return cells{"since": report.Timestamp(s.Since), "until": report.Timestamp(s.Until)}
}
