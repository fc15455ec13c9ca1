package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/store"
)

const (
	// reportTimeout is long, since a period reads every change within it.
	reportTimeout = 5 * time.Minute
	// mostListed bounds a report that lists every finding, as it is put together in memory.
	mostListed = 100_000
	// documentPolicy lets a document have its own styles, and nothing else.
	documentPolicy = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

func (v *visit) mayReport() error {
	if v.viewer.Everything {
		return nil
	}
	return &refusal{status: http.StatusForbidden, title: "Reports are not for one team",
		Message: "A report names every policy and every gap, so it is for those who may see every team. They can make one on yours."}
}

func (v *visit) reports(ctx context.Context) error {
	if err := v.mayReport(); err != nil {
		return err
	}
	p := struct {
		Frameworks evidence.Library
		Values     store.Values
	}{Frameworks: v.frameworks}
	return v.show(ctx, "reports", "Reports", &p, v.loadValues(&p.Values))
}

// exportReport gives what the report command would write. The pages show HTML in place.
func (v *visit) exportReport(waiting context.Context) error {
	if err := v.mayReport(); err != nil {
		return err
	}
	usual := "html"
	if isAPI(v.r) {
		usual = "json"
	}
	format, err := evidence.ParseFormat(cmp.Or(v.query.Get("format"), usual))
	if err != nil {
		return wrong("format", "%v", err)
	}
	total, err := v.reader.Total(waiting, v.query.filter)
	if err != nil {
		return err
	}
	if open := total.Open; open > mostListed && !format.Brief {
		return wrong("format", "it would list %s findings, and a server lists at most %s; choose fewer clusters, or run 'assay report'", report.Number(open), report.Number(mostListed))
	}
	release, err := v.awaitTurn(waiting)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(v.r.Context(), reportTimeout)
	defer cancel()
	_ = http.NewResponseController(v.w).SetWriteDeadline(time.Now().Add(reportTimeout + answerTimeout)) // Without it, the server's own holds.
	collected, err := v.frameworks.Collect(ctx, v.reader, evidence.Request{
		Framework: v.r.PathValue("framework"), Filter: v.query.filter, Since: v.query.since, Brief: format.Brief,
	})
	if err != nil {
		return err
	}
	file := &download{w: v.w, mediaType: format.MediaType, name: fmt.Sprintf("assay-%s-%s.%s", collected.Framework, report.Day(collected.At), format.Extension)}
	if format.Name == "html" && !isAPI(v.r) {
		file.inline = true
		v.w.Header().Set("Content-Security-Policy", documentPolicy)
	}
	return file.end(format.Write(file, collected), v.log)
}
