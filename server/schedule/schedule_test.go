package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func mustParse(t *testing.T, spec string) Schedule {
	t.Helper()
	s, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestUnusableSchedulesAreRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"0 0 30 2 *": "never fires", "* * * *": "5 fields", "@every 0s": "shortest", "@every -1m": "shortest",
		"CRON_TZ=UTC": "only a time zone", "CRON_TZ=Mars/Base * * * * *": "location", "": "empty", "@often": "unrecognized",
	} {
		if _, err := Parse(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", spec, err, want)
		}
	}
}

func TestDaylightSavingLosesNoDay(t *testing.T) {
	s := mustParse(t, "CRON_TZ=Europe/Berlin 30 2 * * *")
	for start, want := range map[string][]string{
		"2027-03-27T00:00:00Z": {"03-27 01:30", "03-28 01:30", "03-29 00:30"},
		"2027-10-30T00:00:00Z": {"10-30 00:30", "10-31 00:30", "10-31 01:30", "11-01 01:30"},
	} {
		at, _ := time.Parse(time.RFC3339, start)
		var got []string
		for range want {
			at = s.Next(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		if !slices.Equal(got, want) {
			t.Errorf("ticks from %s = %v, want %v", start, got, want)
		}
	}
}

func TestAFleetSpreadsOverTheIntervalAndEachClusterKeepsIt(t *testing.T) {
	const quarter = 15 * time.Minute
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, spec := range []string{"*/15 * * * *", "@every 15m"} {
		var byMinute [15]int
		for i := range 1000 {
			s := mustParse(t, spec).Spread(fmt.Sprint("cluster-", i), quarter)
			first := s.Next(start)
			if s.Next(first.Add(-time.Microsecond)) != first || s.Next(first).Sub(first) != quarter {
				t.Fatalf("%s: after %s comes %s", spec, first, s.Next(first))
			}
			byMinute[first.Sub(start)/time.Minute]++
		}
		if slices.Min(byMinute[:]) < 40 || slices.Max(byMinute[:]) > 95 {
			t.Errorf("%s: the scans in each minute are %v", spec, byMinute)
		}
	}
	nightly := mustParse(t, "0 2 * * *")
	if late := nightly.Spread("c", quarter).Next(start).Sub(nightly.Spread("c", 0).Next(start)); late <= 0 || late >= quarter {
		t.Errorf("a nightly scan is %s late", late)
	}
}

// starts runs a job for five minutes of a made-up clock, and returns the second of each start.
func starts(t *testing.T, offset *atomic.Int64, job func(ctx context.Context, run int) error) (seconds []int) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute-time.Second)
		defer cancel()
		runner := Runner{Next: mustParse(t, "@every 1m").Next, Timeout: 100 * time.Second, Now: func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }}
		runner.Run(ctx, func(ctx context.Context, _ time.Time) error {
			seconds = append(seconds, int(time.Since(began).Seconds()))
			return job(ctx, len(seconds))
		})
	})
	return seconds
}

func TestRunner(t *testing.T) {
	var offset atomic.Int64
	step := func(by time.Duration) func(context.Context, int) error {
		return func(_ context.Context, run int) error {
			if run == 1 {
				time.AfterFunc(12*time.Second, func() { offset.Store(int64(by)) })
			}
			return nil
		}
	}
	for name, test := range map[string]struct {
		job  func(context.Context, int) error
		want []int
	}{
		"a long run drops ticks": {func(context.Context, int) error { time.Sleep(70 * time.Second); return nil }, []int{0, 120, 240}},
		"a hung run is cut off":  {func(ctx context.Context, _ int) error { <-ctx.Done(); return nil }, []int{0, 120, 240}},
		"failures are retried": {func(_ context.Context, run int) error {
			if run <= 3 {
				return errors.New("failed")
			}
			return nil
		}, []int{0, 2, 6, 14, 60, 120, 180, 240}},
		"the clock steps back":    {step(-time.Hour), []int{0, 60, 120, 180, 240}},
		"the clock steps forward": {step(time.Hour), []int{0, 15, 60, 120, 180, 240}},
	} {
		offset.Store(0)
		if got := starts(t, &offset, test.job); !slices.Equal(got, test.want) {
			t.Errorf("%s: runs start at %v, want %v", name, got, test.want)
		}
	}
}
