package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/store"
)

// choice is a drop-down list for one parameter.
type choice struct {
	Name, Label string
	// Several is set where more than one option can be chosen.
	Several bool
	Options []option
}

type option struct {
	Value, Text string
	Chosen      bool
}

// Choice offers the given values, and the chosen ones even if they are not among them.
func (q *query) Choice(name, label string, values []string) choice {
	chosen := q.list(name)
	if name == "severity" { // "high+" stands for two.
		chosen = nil
		for _, severity := range q.filter.Severities {
			chosen = append(chosen, string(severity))
		}
	}
	c := choice{Name: name, Label: label, Several: isList(name)}
	offered := map[string]bool{}
	for _, value := range slices.Concat(values, chosen) {
		if !offered[value] {
			offered[value] = true
			c.Options = append(c.Options, option{item(cmp.Or(value, report.None)), cmp.Or(value, "(none)"), slices.Contains(chosen, value)})
		}
	}
	return c
}

// Summary lists what is chosen.
func (c choice) Summary() string {
	var texts []string
	for _, o := range c.Options {
		if o.Chosen {
			texts = append(texts, o.Text)
		}
	}
	return cmp.Or(strings.Join(texts, ", "), "All")
}

// asOf is the "at" parameter as a form shows it. Time is empty for the end of a day.
type asOf struct{ Date, Time string }

// AsOf fills in the form's two fields.
func (q *query) AsOf() asOf {
	if !q.past {
		return asOf{}
	}
	at := q.filter.At.UTC()
	if next := at.Add(time.Microsecond); next.Equal(next.Truncate(24 * time.Hour)) {
		return asOf{Date: report.Day(at)}
	}
	return asOf{report.Day(at), strings.TrimSuffix(at.Format(time.TimeOnly), ":00")}
}

// heading is the head of a column that the list can be sorted by.
type heading struct {
	Label, Link string
	// Order is the value of aria-sort, and empty unless the list is sorted by this column.
	Order string
}

// Heading links to a sort, or to its reverse if the list is in that order already.
func (q *query) Heading(label, sort string) heading {
	column := strings.TrimPrefix(sort, "-")
	switch cmp.Or(q.Get("sort"), string(store.Worst)) {
	case column:
		return heading{label, q.With("sort", "-"+column), "ascending"}
	case "-" + column:
		return heading{label, q.With("sort", column), "descending"}
	}
	return heading{Label: label, Link: q.With("sort", sort)}
}

// pager is the foot of a list that has several pages.
type pager struct {
	store.Paging
	// Total is zero where the rows are not counted.
	Total int
	Query *query
}

// Pager returns nil for a list that fits on one page.
func (q *query) Pager(paging store.Paging, total int) *pager {
	if paging.Next == "" && q.page.Cursor == "" {
		return nil
	}
	return &pager{paging, total, q}
}
