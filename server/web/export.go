package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
)

const exportTimeout = 15 * time.Minute

// export streams every finding that matches, as the findings command would write it.
func (v *visit) export(waiting context.Context) error {
	format, err := report.ParseFormat(cmp.Or(v.query.Get("format"), "json"))
	if err != nil {
		return wrong("format", "%v", err)
	}
	select {
	case v.exports <- struct{}{}:
		defer func() { <-v.exports }()
	case <-waiting.Done():
		return &refusal{status: http.StatusServiceUnavailable, title: "Too many exports", Message: "Other exports are running. Try again when they end."}
	}
	ctx, cancel := context.WithTimeout(v.r.Context(), exportTimeout)
	defer cancel()
	found, err := history.Findings(ctx, v.reader, v.query.findingFilter())
	if err != nil {
		return err
	}
	found.Filter = v.describeFilter()
	file := &download{w: v.w, mediaType: format.MediaType, name: fmt.Sprintf("assay-findings-%s.%s", report.Day(v.query.Moment()), format.Extension)}
	err = format.Write(file, found, report.Options{All: true})
	if err != nil && file.started {
		v.log.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // Breaking the connection is the only way left to say so.
	}
	return err
}

func (v *visit) describeFilter() string {
	var parts []string
	for _, name := range strings.Fields(findingParameters) {
		if value := v.query.Get(name); value != "" && name != "at" && name != "cluster" {
			parts = append(parts, name+": "+value)
		}
	}
	if !v.viewer.Everything {
		parts = append(parts, "team: "+strings.Join(v.viewer.Teams, ", "))
	}
	return strings.Join(parts, "; ")
}

// download sends its headers with its first bytes, so that an early error can still be a page.
type download struct {
	w               http.ResponseWriter
	mediaType, name string
	started         bool
}

func (d *download) Write(p []byte) (int, error) {
	if !d.started {
		d.started = true
		d.w.Header().Set("Content-Type", d.mediaType)
		d.w.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	}
	// A client gets more time for as long as it keeps reading.
	_ = http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(answerTimeout))
	return d.w.Write(p)
}
