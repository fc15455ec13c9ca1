// Package schedule runs a job on a cron schedule, one run at a time, and retries those that fail.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must work in an image that has no zone files.

	"github.com/robfig/cron/v3"
	"github.com/zeebo/xxh3"
)

// Schedule gives the times at which a job is due.
type Schedule struct {
	cron  cron.Schedule
	delay time.Duration
}

// Parse reads five fields, with an optional CRON_TZ=, or a descriptor such as @hourly or @every 2m.
func Parse(spec string) (Schedule, error) {
	s, err := parse(strings.Join(strings.Fields(spec), " "))
	if err != nil {
		return s, fmt.Errorf("%q is not a usable schedule: %w", spec, err)
	}
	return s, nil
}

func parse(spec string) (Schedule, error) {
	if strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") { // The library would panic.
		return Schedule{}, errors.New("it names only a time zone")
	}
	if _, text, found := strings.Cut(spec, "@every "); found { // The library would round it up.
		if interval, err := time.ParseDuration(text); err == nil && interval < time.Second {
			return Schedule{}, errors.New("the shortest interval is 1s")
		}
	}
	parsed, err := cron.ParseStandard(spec)
	if err == nil && parsed.Next(time.Now()).IsZero() {
		err = errors.New("it never fires")
	}
	return Schedule{cron: parsed}, err
}

// Spread delays every tick by one amount, less than most, that follows from a name. So the replicas of
// one cluster still share their ticks, and a fleet's scanners do not all commit at once.
func (s Schedule) Spread(name string, most time.Duration) Schedule {
	if steps := most.Milliseconds(); steps > 0 {
		s.delay = time.Duration(xxh3.HashString(name)%uint64(steps)) * time.Millisecond
	}
	return s
}

// Next returns the first tick after a moment. Replicas get the same ticks whenever they started.
func (s Schedule) Next(after time.Time) time.Time {
	return s.nextUndelayed(after.Round(0).Add(-s.delay)).Add(s.delay)
}

func (s Schedule) nextUndelayed(after time.Time) time.Time {
	spec, byCalendar := s.cron.(*cron.SpecSchedule)
	if !byCalendar {
		interval := s.cron.(cron.ConstantDelaySchedule).Delay
		return after.Truncate(interval).Add(interval)
	}
	next := spec.Next(after)
	// The library drops a tick in the hour that daylight saving skips. Keep it, by the old offset.
	local := after.In(spec.Location)
	if _, change := local.ZoneBounds(); !change.IsZero() {
		_, before := local.Zone()
		_, since := change.In(spec.Location).Zone()
		unchanged := *spec
		unchanged.Location = time.FixedZone("", before)
		if skipped := unchanged.Next(after); skipped.Before(next) && skipped.Before(change.Add(time.Duration(since-before)*time.Second)) {
			return skipped
		}
	}
	return next
}

// Interval is the time between the next two ticks.
func (s Schedule) Interval(now time.Time) time.Duration {
	next := s.Next(now)
	return s.Next(next).Sub(next)
}

// Job does one run. The tick is zero for the run at start.
type Job func(ctx context.Context, tick time.Time) error

// Runner runs a job.
type Runner struct {
	// Next gives the first tick after a moment.
	Next func(after time.Time) time.Time
	// Timeout bounds each attempt.
	Timeout time.Duration
	// Now is the wall clock; it defaults to time.Now.
	Now func() time.Time
}

const (
	firstRetry   = 2 * time.Second
	longestRetry = time.Minute
	// clockCheck is how soon a wall clock that steps is noticed.
	clockCheck = 5 * time.Second
)

// Run runs the job at once and then at each tick, until the context ends. Ticks that pass during a
// run are dropped. A run that fails is tried again, less and less often, until the next tick.
func (r Runner) Run(ctx context.Context, job Job) {
	if r.Now == nil {
		r.Now = time.Now
	}
	var tick time.Time
	for pause := firstRetry; ctx.Err() == nil; {
		attempt, cancel := context.WithTimeoutCause(ctx, r.Timeout, fmt.Errorf("the scan took longer than its limit of %s", r.Timeout))
		err := job(attempt, tick)
		cancel()
		var retry <-chan time.Time
		if err == nil {
			pause = firstRetry
		} else {
			retry, pause = time.After(pause), min(2*pause, longestRetry)
		}
		if next, due := r.wait(ctx, retry); due {
			tick = next
		}
	}
}

// wait returns at the next tick, or without one at a retry or the context's end.
func (r Runner) wait(ctx context.Context, retry <-chan time.Time) (time.Time, bool) {
	next := r.Next(r.Now())
	for {
		now := r.Now().Round(0)
		if !now.Before(next) {
			return next, true
		}
		if sooner := r.Next(now); sooner.Before(next) { // The clock was set back.
			next = sooner
		}
		select {
		case <-time.After(min(next.Sub(now), clockCheck)):
		case <-retry:
			return time.Time{}, false
		case <-ctx.Done():
			return time.Time{}, false
		}
	}
}
