package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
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
	now time.Time
	// past is set if "at" names an earlier moment. The filter of a later page has one in any case.
	past   bool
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
	if err := q.takeValues(u.RawQuery); err != nil {
		return q, wrong("query", "%v", err)
	}
	if !strings.HasPrefix(q.path, "/api/") {
		q.takeFormFields()
	}
	// In this order "at" and "cursor", which set the moment, come before "since", which counts back from it.
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		switch {
		case !slices.Contains(known, name):
			return q, wrong(name, "there is no such parameter here; it takes %s", cmp.Or(strings.Join(known, ", "), "none"))
		case len(q.values[name]) > 1 && !isList(name):
			return q, wrong(name, "give it once")
		}
		err := q.read(name, q.values.Get(name))
		if _, named := errors.AsType[*store.InputError](err); named {
			return q, err
		} else if err != nil {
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
	case "category":
		f.Category = finding.Category(value)
	case "exposure":
		f.Exposures = finding.Typed[finding.Exposure](q.list(name))
	case "reaches":
		f.Reaches = finding.Typed[finding.Goal](q.list(name))
	case "search":
		f.Search = value
	case "exception":
		f.Exception = value
	case "matched":
		f.MatchedBy = value
	case "object":
		f.Object = value
	case "all":
		if value != string(store.ByTeam) && value != string(store.ByPolicy) {
			return fmt.Errorf("%q is neither team nor policy", value)
		}
	case "state":
		if !slices.Contains([]string{"active", "overdue", "excepted"}, value) {
			return fmt.Errorf("%q is not one of active, overdue and excepted", value)
		}
		f.Excepted, f.Overdue = new(value == "excepted"), value == "overdue"
	case "at":
		f.At, err = timetext.ParseAt(value, q.now)
		q.past = !f.At.IsZero()
	case "since":
		q.since, err = timetext.ParseSince(value, q.Moment())
		if err != nil && q.past {
			return fmt.Errorf("%q is not a time before %s", value, report.Moment(q.Moment()))
		}
	case "step":
		q.step, err = timetext.ParseDuration(value)
	case "cursor":
		q.page.Cursor = value
		q.filter, err = q.page.Pin(q.filter)
	case "limit":
		q.page.Limit, err = strconv.Atoi(value)
		if err != nil || q.page.Limit < 1 {
			return fmt.Errorf("%q is not a number from 1 to %d", value, store.LargestLimit)
		}
	}
	return err
}

// list gives the values of a parameter that may be repeated or hold commas, like its flag. A comma
// within a value has a backslash before it.
func (q *query) list(name string) (values []string) {
	for _, value := range regexp.MustCompile(`(?:\\,|[^,])+`).FindAllString(q.Get(name), -1) {
		value = strings.ReplaceAll(strings.TrimSpace(value), `\,`, ",")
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

func (q *query) grouping() store.Grouping { return store.Grouping(q.Get("group")) }

// results lists the outcomes of scans that were asked for.
func (q *query) results() []finding.Status { return finding.Typed[finding.Status](q.list("status")) }

// Moment is the time that the answer speaks of.
func (q *query) Moment() time.Time { return cmp.Or(q.filter.At, q.now.UTC()) }

// Past reports whether the query asks about an earlier moment.
func (q *query) Past() bool { return q.past }

// Get gives a parameter's values as one.
func (q *query) Get(name string) string { return strings.Join(q.values[name], ",") }
