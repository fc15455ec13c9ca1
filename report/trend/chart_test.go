package trend_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/report/trend"
	"github.com/kubeassay/assay/store"
)

func daily(series map[string][]int, keys ...string) *store.Trend {
	t := &store.Trend{By: store.ByTeam, Step: 24 * time.Hour}
	for i := range series[keys[0]] {
		t.Times = append(t.Times, time.Date(2027, 6, 1+i, 0, 0, 0, 0, time.UTC))
	}
	for _, key := range keys {
		s, before := store.Series{Key: key}, 0
		for _, open := range series[key] {
			s.Points, before = append(s.Points, store.Point{Open: open, Opened: max(0, open-before), Closed: max(0, before-open)}), open
		}
		t.Series = append(t.Series, s)
	}
	return t
}

func write(t *testing.T, points *store.Trend, format answer.Format, width int) string {
	t.Helper()
	var out strings.Builder
	if err := trend.Answer(points, report.Options{Width: width}).Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestChart(t *testing.T) {
	const want = `Open findings, a point every 1d (times in UTC)

16 ┤            ████████████
   │            ████████████
   │            ████████████
   │            ████████████
   │████████████████████████
   │████████████████████████
   │████████████████████████
   │████████████████████████▄▄▄▄▄▄▄▄▄▄▄▄
 0 └────────────────────────────────────
    2027-06-01                2027-06-03

TEAM    OPEN  CHANGE  OPENED  CLOSED
data       1      -7       4      11  ▆█▁
(none)     0       0       4       4   █
total      1      -7       8      15
`
	if got := write(t, daily(map[string][]int{"data": {8, 12, 1}, "": {0, 4, 0}}, "data", ""), answer.Table, 60); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestChartFitsAndKeepsAPeak(t *testing.T) {
	for _, points := range []int{1, 2, 79, 366, 10_000} {
		for _, peak := range []int{0, 1, 2_500_000} {
			values := make([]int, points)
			values[points/3] = peak
			key := strings.Repeat("long\x1b[31m", 20)
			chart := write(t, daily(map[string][]int{key: values}, key), answer.Table, 80)
			lines := strings.Split(chart, "\n")
			for _, line := range lines {
				if utf8.RuneCountInString(line) > 80 || strings.Contains(line, "\x1b") {
					t.Fatalf("%d points up to %d give the line %q", points, peak, line)
				}
			}
			if strings.Contains(lines[2], "█") != (peak > 0) {
				t.Errorf("%d points up to %d:\n%s", points, peak, chart)
			}
		}
	}
}

func TestCSVCellsCannotRunAsFormulas(t *testing.T) {
	got := write(t, daily(map[string][]int{"=1+1": {3}}, "=1+1"), answer.CSV, 0)
	if want := fmt.Sprintln("time,team,open,excepted,opened,closed\n2027-06-01T00:00:00Z,'=1+1,3,0,3,0"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
