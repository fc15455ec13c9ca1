// Package timetext reads times and lengths of time as people type them.
package timetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// longestDuration is well within what a time.Duration holds.
const longestDuration = 100 * 365 * day

// ParseDuration reads a length of time above zero, such as 90m, 36h, 7d, 2w, 1y or 1d12h.
func ParseDuration(text string) (time.Duration, error) {
	units := map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day, "y": 365 * day}
	var total float64
	rest := regexp.MustCompile(`\d+(\.\d+)? ?[a-zA-Z]+ ?`).ReplaceAllStringFunc(strings.TrimSpace(text), func(part string) string {
		name := strings.TrimLeft(part, "0123456789. ")
		number, _ := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(part, name)), 64) // the pattern admits only numbers
		name = strings.TrimSpace(name)
		if name == "M" {
			return part // minutes to some, months to others
		}
		name = strings.ToLower(name)
		if regexp.MustCompile(`^(sec(ond)?|min(ute)?|hour|day|week|year)s?$`).MatchString(name) {
			name = name[:1]
		}
		if units[name] == 0 {
			return part
		}
		total += number * float64(units[name])
		return ""
	})
	if rest != "" || total < float64(time.Millisecond) || total > float64(longestDuration) {
		return 0, fmt.Errorf("%q is not a length of time: write it like 90m, 36h, 7d, 2w or 1y", text)
	}
	return time.Duration(total), nil
}

// FormatDuration writes a duration so that ParseDuration reads it back, in days where it is whole days.
func FormatDuration(d time.Duration) string {
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// ParseAt reads a moment as people type it: RFC 3339, a date with or without a time, a length of
// time before now ("7d"), "yesterday" or "now". Without a zone it is UTC. A date alone means the
// end of that day, so that "open on 30 June" takes in that day's scans; for today it means now.
// It returns the zero time for now and for no text.
func ParseAt(text string, now time.Time) (time.Time, error) {
	moment, isDate, err := parseMoment(text, now)
	if isDate {
		moment = moment.Add(day - time.Microsecond)
		if moment.After(now) {
			return time.Time{}, err
		}
	}
	return moment, err
}

// ParseSince is like ParseAt for the start of a period: a date alone means the start of that day.
func ParseSince(text string, now time.Time) (time.Time, error) {
	moment, _, err := parseMoment(text, now)
	if err == nil && moment.IsZero() && strings.TrimSpace(text) != "" {
		moment = now.UTC()
	}
	return moment, err
}

// clockSlack lets a time pass that was read from a clock a little ahead of this one.
const clockSlack = time.Minute

func parseMoment(text string, now time.Time) (moment time.Time, isDate bool, err error) {
	now = now.UTC()
	typed := strings.ToUpper(strings.TrimSpace(text))
	switch typed {
	case "", "NOW":
		return time.Time{}, false, nil
	case "TODAY":
		return now.Truncate(day), true, nil
	case "YESTERDAY":
		return now.Truncate(day).Add(-day), true, nil
	}
	if ago, err := ParseDuration(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(text), "-"), " ago")); err == nil {
		return now.Add(-ago), false, nil
	}
	typed = strings.Replace(strings.TrimSuffix(typed, " UTC"), " ", "T", 1)
	for _, layout := range []string{
		time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07",
	} {
		if moment, err := time.Parse(layout, typed); err == nil && moment.Year() >= 1970 {
			if moment.After(now.Add(clockSlack)) {
				return time.Time{}, false, fmt.Errorf("%q is in the future; times without a zone are UTC", text)
			}
			return moment.UTC(), layout == time.DateOnly, nil
		}
	}
	return time.Time{}, false, fmt.Errorf("%q is not a time: write it like 2026-06-30, 2026-06-30T14:00:00Z, or 7d for seven days ago", text)
}
