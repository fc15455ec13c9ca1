package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// queries returns the SQL of every panel and variable in the checked-in files, by "dashboard/title".
func queries(t testing.TB) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, name := range []string{"overview", "findings", "vulnerabilities", "images", "coverage"} {
		var board struct {
			Panels []struct {
				Title   string
				Targets []struct{ RawSQL string }
			}
			Templating struct {
				List []struct{ Name, Type, Query string }
			}
		}
		content, err := os.ReadFile(filepath.Join(outputDir, "assay-"+name+".json"))
		if err == nil {
			err = json.Unmarshal(content, &board)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, panel := range board.Panels {
			all[name+"/"+panel.Title] = panel.Targets[0].RawSQL
		}
		for _, variable := range board.Templating.List {
			if variable.Type == "query" {
				all[name+"/$"+variable.Name] = variable.Query
			}
		}
	}
	return all
}

// session is what a person has chosen in Grafana.
type session struct {
	from, to time.Time
	interval string
	// values has no entry for a filter that is All, or for an empty text box.
	values map[string][]string
}

// expand does what Grafana does: the browser puts in the variables and $__interval, and the data
// source then expands every $name(arguments). See sqlStringFormatter and CustomAllValue in
// @grafana/scenes, and macros.go in Grafana's Postgres data source.
func (s session) expand(t testing.TB, sql string) string {
	t.Helper()
	sql = regexp.MustCompile(`\$\{\w+:sqlstring\}`).ReplaceAllStringFunc(sql, func(reference string) string {
		name, _, _ := strings.Cut(reference[2:], ":")
		values, chosen := s.values[name]
		if !chosen && (name == "search" || name == "fingerprint") {
			return "''"
		} else if !chosen {
			return "NULL"
		}
		var quoted []string
		for _, value := range values {
			quoted = append(quoted, "'"+strings.NewReplacer(`'`, `''`, `"`, `\"`).Replace(value)+"'")
		}
		return strings.Join(quoted, ",")
	})
	sql = strings.ReplaceAll(sql, "$__interval", s.interval)
	from, to := s.from.UTC().Format(time.RFC3339Nano), s.to.UTC().Format(time.RFC3339Nano)
	sql = regexp.MustCompile(`\$\w+\([^)]*\)`).ReplaceAllStringFunc(sql, func(call string) string {
		switch name, argument, _ := strings.Cut(strings.TrimSuffix(call, ")"), "("); name {
		case "$__timeFrom":
			return "'" + from + "'"
		case "$__timeTo":
			return "'" + to + "'"
		case "$__timeFilter":
			return fmt.Sprintf("%s BETWEEN '%s' AND '%s'", argument, from, to)
		}
		return call
	})
	if strings.Contains(sql, "$") {
		t.Fatalf("a macro or a form of variable that is not allowed is left in:\n%s", sql)
	}
	return sql
}

// run returns the rows as text: cells parted by spaces, and rows by semicolons.
func (s session) run(t testing.TB, conn *pgx.Conn, sql string) string {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), s.expand(t, sql)).ReadAll()
	if err != nil {
		t.Fatalf("%v in:\n%s", err, s.expand(t, sql))
	}
	var rows []string
	for _, row := range results[0].Rows {
		var cells []string
		for _, cell := range row {
			if cell == nil {
				cell = []byte("-")
			}
			cells = append(cells, strings.TrimSuffix(string(cell), ":00:00+00"))
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return strings.Join(rows, "; ")
}

func TestDashboardsAreCurrent(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	if present, _ := os.ReadDir(outputDir); len(present) != len(files) {
		t.Errorf("%s has %d files, want %d", outputDir, len(present), len(files))
	}
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join(outputDir, name)); string(got) != string(want) {
			t.Errorf("%s is out of date: run make generate", name)
		}
	}
}

func TestPanelsFillTheGridWithoutOverlap(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		var board struct {
			Panels []struct{ GridPos struct{ X, Y, W, H int } }
		}
		if err := json.Unmarshal(content, &board); err != nil {
			t.Fatal(err)
		}
		cells, area, height := map[[2]int]bool{}, 0, 0
		for _, panel := range board.Panels {
			p := panel.GridPos
			for i := range p.W * p.H {
				cells[[2]int{p.X + i%p.W, p.Y + i/p.W}] = true
			}
			area, height = area+p.W*p.H, max(height, p.Y+p.H)
		}
		if len(cells) != area || area != 24*height {
			t.Errorf("%s: panels with an area of %d cover %d of %d cells", name, area, len(cells), 24*height)
		}
	}
}

func TestLinksBetweenDashboardsAreInSight(t *testing.T) {
	files, err := render()
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		var board struct{ Links []map[string]any }
		if err := json.Unmarshal(content, &board); err != nil || len(board.Links) != 1 || board.Links[0]["placement"] != nil {
			t.Errorf("%s has the links %v: %v", name, board.Links, err)
		}
	}
}
