package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/store"
)

// Preview judges stored clusters by a draft, and records nothing.
type Preview struct {
	Draft scanner.Policies
	// Current is nil, or else the policies to compare the draft with.
	Current scanner.Policies
	Options scanner.Options
	Schemas snapshot.Source
}

// Run judges f.Clusters, or the fleet, as they were at f.At.
func (p *Preview) Run(ctx context.Context, reader store.Reader, f store.Filter) (*report.Preview, error) {
	snapshots, err := reader.Snapshots(ctx, f)
	if err != nil {
		return nil, err
	}
	answer := &report.Preview{At: cmp.Or(f.At, time.Now()), Compared: p.Current != nil}
	var scans []coverage.Scan
	for _, s := range snapshots {
		scan, err := p.judge(ctx, reader, s, f.At, answer)
		if err != nil {
			return nil, err
		}
		scans = append(scans, scan)
	}
	answer.Coverage = coverage.Assess(scans, coverage.Question{AboutObjects: true})
	slices.SortStableFunc(answer.Entries, func(a, b report.Entry) int { return finding.Compare(a.Finding, b.Finding) })
	answer.Warnings = slices.Compact(slices.Sorted(slices.Values(answer.Warnings)))
	return answer, nil
}

// judge adds one cluster to the answer.
func (p *Preview) judge(ctx context.Context, reader store.Reader, s store.Snapshot, at time.Time, answer *report.Preview) (coverage.Scan, error) {
	if s.Catalog == nil {
		return s.Scan(nil), nil
	}
	source, err := Source(reader, s, p.Schemas, nil)
	if err != nil {
		return s.Scan([]finding.Gap{{Subject: "objects", Reason: err.Error()}}), nil //nolint:nilerr // The other clusters are still judged.
	}
	options := ScanOptions(p.Options, s, at)
	scan := s.Scan(nil)
	scan.Namespaces = options.Namespaces
	var results []*finding.Result
	for _, policies := range []scanner.Policies{p.Draft, p.Current} {
		if policies == nil {
			continue
		}
		result, err := scanner.New(source, policies, options).Scan(ctx, scanner.Cluster{UID: s.UID, Name: s.Name})
		if err != nil {
			return scan, err
		}
		results = append(results, result)
		scan.Policies = append(scan.Policies, result.Policies...)
		answer.Warnings = append(answer.Warnings, result.Warnings...)
		for _, gap := range result.Gaps {
			if !slices.Contains(scan.Gaps, gap) {
				scan.Gaps = append(scan.Gaps, gap)
			}
		}
	}
	answer.Policies = append(answer.Policies, scan.Policies...)
	answer.Objects += results[0].Objects
	if p.Current != nil {
		answer.Entries = append(answer.Entries, differences(results[0], results[1])...)
		return scan, nil
	}
	for _, f := range results[0].Findings {
		answer.Entries = append(answer.Entries, report.Entry{Finding: f, Cluster: s.Name})
	}
	return scan, nil
}
