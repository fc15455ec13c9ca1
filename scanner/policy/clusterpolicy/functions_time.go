package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/kubeassay/assay/scanner/policy/jmes"
)

var errNoTime = errors.New("an argument is not a time in the expected layout")

func (l library) addTimes() {
	format := func(t time.Time) any { return t.Format(time.RFC3339) }
	ofTimes := func(name string, count int, call func(times []time.Time) any) {
		l.addText(name, count, func(_ *jmes.Evaluator, args []string) (any, error) {
			times, err := parseTimes(time.RFC3339, args...)
			if err != nil {
				return nil, err
			}
			return call(times), nil
		})
	}
	ofTimes("time_utc", 1, func(t []time.Time) any { return format(t[0].UTC()) })
	ofTimes("time_diff", 2, func(t []time.Time) any { return t[1].Sub(t[0]).String() })
	ofTimes("time_before", 2, func(t []time.Time) any { return t[0].Before(t[1]) })
	ofTimes("time_after", 2, func(t []time.Time) any { return t[0].After(t[1]) })
	ofTimes("time_between", 3, func(t []time.Time) any { return t[0].After(t[1]) && t[0].Before(t[2]) })
	ofTimes("time_to_cron", 1, func(t []time.Time) any {
		return fmt.Sprintf("%d %d %d %d %d", t[0].Minute(), t[0].Hour(), t[0].Day(), t[0].Month(), t[0].Weekday())
	})
	for name, move := range map[string]func(time.Time, time.Duration) time.Time{"time_add": time.Time.Add, "time_truncate": time.Time.Truncate} {
		l.addText(name, 2, func(_ *jmes.Evaluator, args []string) (any, error) {
			times, err := parseTimes(time.RFC3339, args[0])
			duration, isDuration := durationOf(args[1])
			if err != nil || !isDuration {
				return nil, errors.New("it takes a time and a duration")
			}
			return format(move(times[0], duration)), nil
		})
	}
	for _, name := range []string{"time_now", "time_now_utc"} {
		l.addText(name, 0, func(e *jmes.Evaluator, _ []string) (any, error) { return format(e.Now().UTC()), nil })
	}
	l.addText("time_since", 3, timeSince)
	l.addText("time_parse", 2, timeParse)
}

func parseTimes(layout string, texts ...string) ([]time.Time, error) {
	times := make([]time.Time, len(texts))
	for i, text := range texts {
		var err error
		times[i], err = time.Parse(layout, text)
		if err != nil {
			return nil, errNoTime
		}
	}
	return times, nil
}

// timeSince takes a layout, a start and an end. An empty layout is RFC 3339, and an empty end is now.
func timeSince(e *jmes.Evaluator, args []string) (any, error) {
	given := args[1:]
	if args[2] == "" {
		given = args[1:2]
	}
	times, err := parseTimes(cmp.Or(args[0], time.RFC3339), given...)
	if err != nil {
		return nil, err
	}
	if len(times) == 1 {
		times = append(times, e.Now())
	}
	return times[1].Sub(times[0]).String(), nil
}

// timeParse reads seconds since 1970 where the layout is a number.
func timeParse(_ *jmes.Evaluator, args []string) (any, error) {
	if _, err := strconv.ParseInt(args[0], 10, 64); err == nil {
		seconds, err := strconv.ParseInt(args[1], 10, 64)
		if err != nil {
			return nil, errNoTime
		}
		return time.Unix(seconds, 0).UTC().Format(time.RFC3339), nil
	}
	times, err := parseTimes(args[0], args[1])
	if err != nil {
		return nil, err
	}
	return times[0].Format(time.RFC3339), nil
}
