package web

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/store"
)

const exportTimeout = 15 * time.Minute

// export streams every finding that matches, as the findings command would write it.
func (v *visit) export(waiting context.Context) error {
	format, err := report.ParseFormat(cmp.Or(v.query.Get("format"), "json"))
	if err != nil {
		return wrong("format", "%v", err)
	}
	release, err := v.awaitTurn(waiting)
	if err != nil {
		return err
	}
	defer release()
	sort := v.query.sort()
	if !slices.Contains([]string{"csv", "json", "html"}, format.Name) {
		sort = store.Worst // The other formats gather findings by rule or by object.
	}
	filter := v.query.findingFilter()
	found, err := history.ReportOf(waiting, v.reader, filter, v.steadily(filter, sort))
	if err != nil {
		return err
	}
	found.Filter = v.describeFilter()
	file := &download{w: v.w, mediaType: format.MediaType, name: fmt.Sprintf("assay-findings-%s.%s", report.Day(v.query.Moment()), format.Extension)}
	// Most formats write a heading before they read a finding. It waits here, so that an early error can still be a page.
	// The wrapper keeps a format from taking this buffer for its own, which it would flush.
	start := bufio.NewWriterSize(file, 64<<10)
	err = format.Write(struct{ io.Writer }{start}, found, report.Options{All: true})
	if err == nil {
		err = start.Flush()
	}
	return file.end(err, v.log)
}

// awaitTurn takes one of the few places for exports.
func (v *visit) awaitTurn(waiting context.Context) (release func(), err error) {
	select {
	case v.exports <- struct{}{}:
		return func() { <-v.exports }, nil
	case <-waiting.Done():
		return nil, &refusal{status: http.StatusServiceUnavailable, title: "Too many exports", Message: "Other exports are running. Try again when they end."}
	}
}

// steadily reads the findings of an export, and gives up on a database that keeps it waiting for one.
// The time in which the client reads does not count.
func (v *visit) steadily(filter store.Filter, sort store.Sort) iter.Seq2[*store.Record, error] {
	return func(yield func(*store.Record, error) bool) {
		ctx, cancel := context.WithTimeout(v.r.Context(), exportTimeout)
		defer cancel()
		stalled := time.AfterFunc(v.queryTimeout, cancel)
		defer stalled.Stop()
		for record, err := range v.reader.AllFindings(ctx, filter, sort) {
			if !stalled.Stop() {
				err = context.DeadlineExceeded
			}
			if !yield(record, err) {
				return
			}
			stalled.Reset(v.queryTimeout)
		}
	}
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

// download sends its headers with its first bytes.
type download struct {
	w               http.ResponseWriter
	mediaType, name string
	// inline has the browser show the file, and not save it.
	inline, started bool
}

// end returns an error that can still be a page.
func (d *download) end(err error, log *slog.Logger) error {
	if err != nil && d.started {
		log.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // Breaking the connection is the only way left to say so.
	}
	return err
}

func (d *download) Write(p []byte) (int, error) {
	if !d.started {
		d.started = true
		d.w.Header().Set("Content-Type", d.mediaType)
		disposition := "attachment"
		if d.inline {
			disposition = "inline"
		}
		d.w.Header().Set("Content-Disposition", fmt.Sprintf("%s; filename=%q", disposition, d.name))
	}
	// A client gets more time for as long as it keeps reading.
	_ = http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(answerTimeout))
	return d.w.Write(p)
}
