// Package server is what runs for ever: the loop of scans, and the endpoints beside it.
package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/server/schedule"
	"github.com/kubeassay/assay/store"
)

// Loop scans and records on a schedule.
type Loop struct {
	Recorder *recorder.Recorder
	Schedule schedule.Schedule
	// Spread bounds the delay that the cluster adds to each tick, and Timeout each scan.
	Spread, Timeout time.Duration
	Metrics         *metrics.Metrics
	Log             *slog.Logger

	gaps     []finding.Gap
	warnings []string
	// scanned takes the cluster's name to the retention, unless that is still busy.
	scanned chan string
}

// Run returns when the context ends, or with an error if its audit is refused from the start.
func (l *Loop) Run(ctx context.Context) (refusal error) {
	next := func(after time.Time) time.Time {
		return l.Schedule.Spread(l.Recorder.ClusterUID(), l.Spread).Next(after)
	}
	l.Recorder.NextScan = func() time.Time { return next(time.Now()) }
	running, stop := context.WithCancel(ctx)
	l.scanned = make(chan string, 1)
	var retaining sync.WaitGroup
	retaining.Go(func() { l.retain(running) })
	defer retaining.Wait()
	defer stop()
	schedule.Runner{Next: next, Timeout: l.Timeout}.Run(running, func(ctx context.Context, tick time.Time) error {
		err := l.scan(ctx, tick)
		if errors.Is(err, recorder.ErrRefused) {
			refusal = err
			stop()
		}
		return err
	})
	if refusal == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = l.Recorder.Store.StopServing(ctx) // The claim also runs out by itself.
	}
	return refusal
}

func (l *Loop) scan(ctx context.Context, tick time.Time) error {
	started := time.Now()
	if !tick.IsZero() && tick.Before(started) {
		started = tick
	}
	result, receipt, err := l.Recorder.Record(ctx, tick)
	switch {
	case errors.Is(err, recorder.ErrRefused):
		return err
	case errors.Is(err, store.ErrTickRecorded):
		l.follow(ctx)
		return nil
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err != nil:
		l.Metrics.Failed()
		l.Log.Error("the scan failed, and will be tried again", "error", err)
		return err
	}
	took := time.Since(started)
	l.Metrics.Recorded(result, receipt, took)
	l.Log.Info("scanned", "cluster", result.Cluster, "status", result.Status, "objects", result.Objects,
		"open", receipt.Open, "opened", receipt.Opened, "closed", receipt.Closed, "took", took.Round(time.Millisecond))
	l.logNews(result)
	select {
	case l.scanned <- result.Cluster:
	default:
	}
	return nil
}

// logNews names each gap and warning once, when it appears.
func (l *Loop) logNews(result *finding.Result) {
	for _, gap := range result.Gaps {
		if !slices.Contains(l.gaps, gap) {
			l.Log.Warn("not checked", "subject", gap.Subject, "reason", gap.Reason)
		}
	}
	for _, warning := range result.Warnings {
		if !slices.Contains(l.warnings, warning) {
			l.Log.Warn(warning)
		}
	}
	l.gaps = result.Gaps
	l.warnings = result.Warnings
}

// follow brings the metrics up to the scan that another replica recorded. On failure they stay as
// they were, which the age of the last success shows.
func (l *Loop) follow(ctx context.Context) {
	if last, err := l.Recorder.Store.LastScan(ctx); err == nil {
		l.Metrics.Follow(last)
	} else if ctx.Err() == nil {
		l.Log.Warn("the metrics could not follow another replica's scan", "error", err)
	}
}

// retain runs beside the scans, so that a long backlog costs none of them its tick.
func (l *Loop) retain(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case cluster := <-l.scanned:
			if removed, err := l.Recorder.Retain(ctx, cluster); err != nil && ctx.Err() == nil {
				l.Log.Warn("old history was not removed", "error", err)
			} else if removed > 0 {
				l.Log.Info("removed old history", "rows", removed)
			}
		}
	}
}
