package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/server/schedule"
	"github.com/kubeassay/assay/store"
)

// Loop scans and records on a schedule.
type Loop struct {
	Audit     *Audit
	Store     *store.Store
	Runner    schedule.Runner
	Sinks     []store.Sink
	Retention time.Duration
	Metrics   *metrics.Metrics
	Log       *slog.Logger

	gaps       []finding.Gap
	warnings   []string
	retainedAt time.Time
}

// Run returns when the context ends.
func (l *Loop) Run(ctx context.Context) { l.Runner.Run(ctx, l.scan) }

func (l *Loop) scan(ctx context.Context, tick time.Time) error {
	started := time.Now()
	if !tick.IsZero() && tick.Before(started) {
		started = tick
	}
	result, receipt, err := l.Audit.Record(ctx, l.Store, tick, func() store.CommitOptions {
		return store.CommitOptions{Prune: true, NextScan: l.Runner.Schedule.Next(time.Now()), Sinks: l.Sinks}
	})
	switch {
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
	l.retain(ctx, result.Cluster)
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
	l.gaps, l.warnings = result.Gaps, result.Warnings
}

// follow brings the metrics up to the scan that another replica recorded. On failure they stay as
// they were, which the age of the last success shows.
func (l *Loop) follow(ctx context.Context) {
	if cluster, counts, err := l.Store.Standing(ctx, l.Audit.known.UID); err == nil {
		l.Metrics.Follow(cluster, counts)
	} else if ctx.Err() == nil {
		l.Log.Warn("the metrics could not follow another replica's scan", "error", err)
	}
}

func (l *Loop) retain(ctx context.Context, cluster string) {
	if time.Since(l.retainedAt) < time.Hour {
		return
	}
	l.retainedAt = time.Now()
	if removed, err := l.Store.Retain(ctx, cluster, l.Retention); err != nil && ctx.Err() == nil {
		l.Log.Warn("old history was not removed", "error", err)
	} else if removed > 0 {
		l.Log.Info("removed old history", "rows", removed)
	}
}
