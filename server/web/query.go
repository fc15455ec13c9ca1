package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// query is a request's parameters, checked. Pages and the API read the same ones.
type query struct {
	path   string
	values url.Values
	// untidy is set if the address had parameters that say nothing.
	untidy bool
	// now is when the request came.
	now    time.Time
	filter store.Filter
	page   store.Page
	since  time.Time
	step   time.Duration
}

func isList(parameter string) bool {
	return slices.Contains([]string{"cluster", "namespace", "policy", "severity", "team", "rule", "status", "exposure", "reaches"}, parameter)
}

func wrong(parameter, format string, args ...any) error {
	return &store.InputError{Field: parameter, Problem: fmt.Sprintf(format, args...)}
}

// parseQuery refuses a parameter that it does not know: ignored, a misspelt filter would give a
// wrong answer. It returns a query even with an error, for the error page's links.
func parseQuery(u *url.URL, known []string, now time.Time) (*query, error) {
	q := &query{path: u.EscapedPath(), values: url.Values{}, now: now}
	if len(u.RawQuery) > longestQuery {
		return q, wrong("query", "it is longer than %d bytes", longestQuery)
	}
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return q, wrong("query", "%v", err)
	}
	for name, values := range given {
		for _, value := range values {
			if name == "severity" {
				value = strings.ReplaceAll(value, " ", "+") // A bare "high+" in an address arrives as "high ".
			}
			value = strings.TrimSpace(value)
			if value == "" || strings.HasPrefix(name, "utm_") {
				q.untidy = true
			} else {
				q.values.Add(name, value)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		switch {
		case !slices.Contains(known, name):
			return q, wrong(name, "there is no such parameter here; it takes %s", cmp.Or(strings.Join(known, ", "), "none"))
		case len(q.values[name]) > 1 && !isList(name):
			return q, wrong(name, "give it once")
		}
		if err := q.read(name, q.values.Get(name)); err != nil {
			return q, wrong(name, "%v", err)
		}
	}
	return q, nil
}

// read fills in what one parameter says. The query layer checks the rest.
func (q *query) read(name, value string) (err error) {
	f := &q.filter
	switch name {
	case "cluster":
		f.Clusters = q.list(name)
	case "namespace":
		f.Namespaces = q.list(name)
	case "policy":
		f.Policies = q.list(name)
	case "team":
		f.Teams = q.list(name)
	case "rule":
		f.Rules = q.list(name)
	case "severity":
		f.Severities, err = finding.ParseSeverities(q.list(name))
	case "exposure":
		f.Exposures = finding.Typed[finding.Exposure](q.list(name))
	case "reaches":
		f.Reaches = finding.Typed[finding.Goal](q.list(name))
	case "search":
		f.Search = value
	case "exception":
		f.Exception = value
	case "state":
		if !slices.Contains([]string{"active", "overdue", "excepted"}, value) {
			return fmt.Errorf("%q is not one of active, overdue and excepted", value)
		}
		f.Excepted, f.Overdue = new(value == "excepted"), value == "overdue"
	case "at":
		f.At, err = timetext.ParseAt(value, q.now)
	case "since":
		q.since, err = timetext.ParseSince(value, q.now)
	case "step":
		q.step, err = timetext.ParseDuration(value)
	case "cursor":
		q.page.Cursor = value
	case "limit":
		q.page.Limit, err = strconv.Atoi(value)
		if err != nil || q.page.Limit < 1 {
			return fmt.Errorf("%q is not a number from 1 to %d", value, store.LargestLimit)
		}
	}
	return err
}

// list gives the values of a parameter that may be repeated or hold commas, like its flag.
func (q *query) list(name string) (values []string) {
	for value := range strings.SplitSeq(q.Get(name), ",") {
		value = strings.TrimSpace(value)
		if value == report.None {
			values = append(values, "")
		} else if value != "" {
			values = append(values, value)
		}
	}
	return values
}

// findingFilter is the filter for a list of findings, where "since" is when they opened.
func (q *query) findingFilter() store.Filter {
	f := q.filter
	f.OpenedSince = q.since
	return f
}

func (q *query) sort() store.Sort { return store.Sort(q.Get("sort")) }

// results lists the outcomes of scans that were asked for.
func (q *query) results() []finding.Status { return finding.Typed[finding.Status](q.list("status")) }

// Moment is the time that the answer speaks of.
func (q *query) Moment() time.Time { return cmp.Or(q.filter.At, q.now.UTC()) }

// Past reports whether the query asks about an earlier moment.
func (q *query) Past() bool { return !q.filter.At.IsZero() }

// Get gives a parameter's values as one.
func (q *query) Get(name string) string { return strings.Join(q.values[name], ",") }

// With is this address on its first page, with some parameters changed. An empty value removes one.
func (q *query) With(pairs ...string) string {
	return q.link(q.path, slices.Collect(maps.Keys(q.values)), pairs)
}

// To is the address of another page, about the same slice and moment.
func (q *query) To(path string, pairs ...string) string {
	if path == "/findings" || path == "/paths" {
		return q.link(path, []string{"cluster", "namespace", "team", "at"}, pairs)
	}
	return q.link(path, []string{"cluster", "at"}, pairs)
}

// Export is the address of this list of findings as a file.
func (q *query) Export(format string) string {
	return q.link("/findings/export", slices.Collect(maps.Keys(q.values)), []string{"format", format, "sort", ""})
}

func (q *query) link(path string, keep, pairs []string) string {
	values := url.Values{}
	for _, name := range keep {
		if q.values.Has(name) && name != "cursor" {
			values[name] = q.values[name]
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
		if pair[1] == "" {
			values.Del(pair[0])
		}
	}
	return strings.TrimSuffix(path+"?"+values.Encode(), "?")
}

// choice is a drop-down list for one parameter.
type choice struct {
	Name, Label, Selected string
	Options               []string
}

// Choice offers the given values, and the present one even if it is not among them.
func (q *query) Choice(name, label string, values []string) choice {
	c := choice{Name: name, Label: label, Selected: q.Get(name)}
	for _, value := range values {
		c.Options = append(c.Options, cmp.Or(value, report.None))
	}
	if c.Selected != "" && !slices.Contains(c.Options, c.Selected) {
		c.Options = append(c.Options, c.Selected)
	}
	return c
}

// DateInput is the type of input that can hold the "at" parameter as it was given.
func (q *query) DateInput() string {
	if _, err := time.Parse(time.DateOnly, q.Get("at")); err != nil && q.values.Has("at") {
		return "text"
	}
	return "date"
}
