package store_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/internal/testing/testdb/seed"
	"github.com/kubeassay/assay/store"
)

func quotedIn(text string) (names []string) {
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestSQLReferenceMatchesTheSchema(t *testing.T) {
	t.Parallel()
	documented := map[string][]string{}
	for _, section := range strings.Split(string(must(os.ReadFile("../docs/sql.md"))), "\n### ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		var columns []string
		if base := regexp.MustCompile("the columns of `(\\w+)`").FindStringSubmatch(body); base != nil {
			columns = slices.Clone(documented[base[1]])
		}
		for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*|[Cc]olumns: [^.]*`).FindAllString(body, -1) {
			columns = append(columns, quotedIn(cell)...)
		}
		slices.Sort(columns)
		for _, name := range quotedIn(heading) {
			documented[name] = columns
		}
	}

	_, url := openStore(t)
	rows, _ := testdb.Connect(t, url).Query(t.Context(), `
		SELECT relname::text, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid)
		FROM pg_class c WHERE relnamespace = 'assay_v1'::regnamespace
		UNION ALL
		SELECT format('%s(%s)', proname, array_to_string(proargnames[:pronargs], ', ')), proargnames[pronargs + 1:] ||
			ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_type t ON attrelid = typrelid WHERE t.oid = prorettype)
		FROM pg_proc WHERE pronamespace = 'assay_v1'::regnamespace`)
	var name string
	var columns []string
	must(pgx.ForEachRow(rows, []any{&name, &columns}, func() error {
		slices.Sort(columns)
		if got, listed := documented[name]; !listed || !slices.Equal(got, columns) {
			t.Errorf("%s has the columns\n%v, and the manual gives\n%v", name, columns, got)
		}
		delete(documented, name)
		return nil
	}))
	if len(documented) > 0 {
		t.Errorf("the schema lacks %v", slices.Sorted(maps.Keys(documented)))
	}
}

func TestQueriesInTheManualGiveAReaderAnswers(t *testing.T) {
	t.Parallel()
	conn := testdb.Connect(t, testdb.Reader(t, testdb.Seeded(t, seed.Sample())))
	queries := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/sql.md"))), -1)
	if len(queries) == 0 {
		t.Error("the manual has no queries")
	}
	for _, query := range append(queries, []string{"", `SELECT FROM assay_v1.rules_at(now()) WHERE judged > 0 AND description <> ''`}) {
		if tag, err := conn.Exec(t.Context(), query[1]); err != nil || tag.RowsAffected() == 0 {
			t.Errorf("%s gives %d rows, %v", query[1], tag.RowsAffected(), err)
		}
	}
}

func TestTrendInSQLTakesCalendarMonthsInAnyTimeZone(t *testing.T) {
	t.Parallel()
	options := seed.Sample()
	options.Days = 400
	conn := testdb.Connect(t, testdb.Seeded(t, options))
	must(conn.Exec(t.Context(), `SET timezone = 'America/New_York'`))
	for _, step := range []string{"1 month", "9 days"} {
		var points, wrong int
		must(0, conn.QueryRow(t.Context(), `
			WITH period AS (SELECT date_trunc('month', now() - interval '1 year', 'UTC') AS start),
			totals AS (SELECT time, sum(open) AS open, sum(closed) AS closed FROM period, assay_v1.trend(start, now(), $1::text::interval) GROUP BY 1),
			slices AS (SELECT time, sum(open) AS open, sum(closed) AS closed FROM period, assay_v1.trend_slice(start, now(), $1::text::interval, by => 'team') GROUP BY 1)
			SELECT count(*), count(*) FILTER (WHERE totals IS DISTINCT FROM slices OR totals.open <> (SELECT count(*) FROM assay_v1.findings_at(time))
				OR time < now() AND time <> date_trunc(CASE $1 WHEN '1 month' THEN 'month' ELSE 'day' END, time, 'UTC'))
			FROM totals FULL JOIN slices USING (time)`, step).Scan(&points, &wrong))
		if points < 13 || wrong > 0 {
			t.Errorf("with a step of %s, %d of %d points are wrong", step, wrong, points)
		}
	}
}

func TestTrendsInSQLTakeTheirArgumentsByPosition(t *testing.T) {
	t.Parallel()
	db, url := openStore(t)
	record(t, db, "c", time.Date(2020, 6, 1, 9, 0, 0, 0, time.UTC), firstScan("c"), store.CommitOptions{})
	record(t, db, "c", time.Date(2020, 6, 3, 0, 0, 0, 0, time.UTC), resultOf(), store.CommitOptions{})
	conn := testdb.Connect(t, testdb.Reader(t, url))
	must(conn.Exec(t.Context(), `SET timezone = 'Asia/Kolkata'`))
	for call, want := range map[string]string{
		`trend_slice('2020-06-02Z', '2020-06-02Z', '1 day', '{pod-security}', '{shop}', '{checkout}')`: "02 00 all 4 4 0",
		`trend_by('team', '2020-06-02 05:00Z', '2020-06-02 07:00Z')`:                                   "02 00 checkout 4 4 0, 03 00 checkout 0 0 4",
		`trend_by('policy', '2020-06-02Z', '2020-06-02Z')`:                                             "02 00 pod-security 4 4 0",
	} {
		var got string
		err := conn.QueryRow(t.Context(), `
			SELECT string_agg(concat_ws(' ', to_char(time AT TIME ZONE 'UTC', 'DD HH24'), key, open, opened, closed), ', ' ORDER BY time)
			FROM assay_v1.`+call).Scan(&got)
		if got != want {
			t.Errorf("%s gives %q, %v; want %q", call, got, err, want)
		}
	}
}
