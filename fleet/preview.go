package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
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
	var adding sync.WaitGroup
	for _, s := range snapshots {
		scan, entries, err := p.judge(ctx, reader, s, f.At, answer)
		adding.Wait()
		if err != nil {
			return nil, err
		}
		scans = append(scans, scan)
		adding.Go(func() { answer.Add(entries) }) // Meanwhile the next cluster is fetched.
	}
	adding.Wait()
	answer.Coverage = coverage.Assess(scans, coverage.Question{AboutObjects: true})
	answer.Warnings = slices.Compact(slices.Sorted(slices.Values(answer.Warnings)))
	return answer, nil
}

// judge gives one cluster's entries, and adds its policies, warnings and objects to the answer.
func (p *Preview) judge(ctx context.Context, reader store.Reader, s store.Snapshot, at time.Time, answer *report.Preview) (coverage.Scan, []report.Entry, error) {
	if s.Catalog == nil {
		return s.Scan(nil), nil, nil
	}
	source, err := Source(reader, s, p.Schemas, nil)
	if err != nil {
		return s.Scan([]finding.Gap{{Subject: "objects", Reason: err.Error()}}), nil, nil //nolint:nilerr // The other clusters are still judged.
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
			return scan, nil, err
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
		return scan, differences(results[0], results[1]), nil
	}
	entries := make([]report.Entry, len(results[0].Findings))
	for i, f := range results[0].Findings {
		entries[i] = report.Entry{Finding: f, Cluster: s.Name}
	}
	return scan, entries, nil
}
