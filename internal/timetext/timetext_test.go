package timetext_test

import (
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2027, 7, 10, 14, 0, 0, 0, time.FixedZone("", 2*3600))
	const zero = "0001-01-01T00:00:00Z"
	for typed, want := range map[string][2]string{ // as a moment, and as the start of a period
		"":                          {zero, zero},
		"now":                       {zero, "2027-07-10T12:00:00Z"},
		" 2027-06-30\r\n":           {"2027-06-30T23:59:59.999999Z", "2027-06-30T00:00:00Z"},
		"2027-07-10":                {zero, "2027-07-10T00:00:00Z"},
		"Yesterday":                 {"2027-07-09T23:59:59.999999Z", "2027-07-09T00:00:00Z"},
		"2027-06-30t14:00:00.5z":    {"2027-06-30T14:00:00.5Z"},
		"2027-06-30T14:00:00+02:00": {"2027-06-30T12:00:00Z"},
		"2027-06-30 14:00 UTC":      {"2027-06-30T14:00:00Z"},
		"2027-06-30 14:00:00+02":    {"2027-06-30T12:00:00Z"},
		"7d":                        {"2027-07-03T12:00:00Z"},
		"-1.5H":                     {"2027-07-10T10:30:00Z"},
		"2 weeks ago":               {"2027-06-26T12:00:00Z"},
		"1d12h":                     {"2027-07-09T00:00:00Z"},
	} {
		if want[1] == "" {
			want[1] = want[0]
		}
		at, since := must(timetext.ParseAt(typed, now)), must(timetext.ParseSince(typed, now))
		if got := [2]string{at.Format(time.RFC3339Nano), since.Format(time.RFC3339Nano)}; got != want {
			t.Errorf("%q gives %v, want %v", typed, got, want)
		}
	}
	for _, typed := range []string{"7", "0d", "1M", "3 months", "06/07/2027", "2027-02-30", "2027-07-11", "0001-01-01", "99999y", "7d!", "d"} {
		if at, err := timetext.ParseAt(typed, now); err == nil {
			t.Errorf("%q gives %s, want an error", typed, at)
		}
	}
}

func TestDurationsReadBackAsWritten(t *testing.T) {
	for _, text := range []string{"400d", "36h", "1h30m", "10m", "1m30s", "10s", "20h10m"} {
		if got := timetext.FormatDuration(must(timetext.ParseDuration(text))); got != text {
			t.Errorf("%s came back as %s", text, got)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
