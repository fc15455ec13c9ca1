// Package history writes the answers to questions about the store: as a table, as JSON and as CSV.
package history

import (
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/store"
)

// Findings is the report of the findings that match a filter, with the coverage that they rest on.
// They are read as the report is written.
func Findings(ctx context.Context, reader store.Reader, f store.Filter) (*report.Report, error) {
	return ReportOf(ctx, reader, f, reader.AllFindings(ctx, f, store.Worst))
}

// ReportOf is Findings for a caller that reads the filter's findings itself.
func ReportOf(ctx context.Context, reader store.Reader, f store.Filter, records iter.Seq2[*store.Record, error]) (*report.Report, error) {
	covered, err := reader.Coverage(ctx, f)
	if err != nil {
		return nil, err
	}
	policies, err := reader.Policies(ctx, f)
	if err != nil {
		return nil, err
	}
	h := report.History{At: cmp.Or(f.At, time.Now()), Coverage: covered.Coverage}
	for _, p := range policies {
		h.Policies = append(h.Policies, p.Policy)
	}
	h.Findings = func(yield func(report.Entry, error) bool) {
		for record, err := range records {
			var entry report.Entry
			if err == nil {
				entry = report.Entry{Finding: record.Finding, Cluster: record.Cluster, OpenedAt: record.OpenedAt, FirstOpenedAt: record.FirstOpenedAt}
			}
			if !yield(entry, err) {
				return
			}
		}
	}
	return report.FromHistory(h), nil
}
