package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Sort names an order of findings or of their groups. A leading "-" reverses it. Empty means Worst.
type Sort string

// The orders. Worst is that of finding.Compare, and breaks ties in the others.
const (
	Worst Sort = "severity"
	// Newest and Oldest go by when a finding last opened.
	Newest Sort = "newest"
	Oldest Sort = "oldest"
	// SortAge puts the youngest first. An age can be older than the last opening.
	SortAge       Sort = "age"
	SortObject    Sort = "object"
	SortRule      Sort = "rule"
	SortPolicy    Sort = "policy"
	SortNamespace Sort = "namespace"
	SortTeam      Sort = "team"
	// SortCount is for groups, and puts the smallest first.
	SortCount Sort = "count"
)

// run is some columns that go in one direction.
type run struct {
	columns    []string
	descending bool
}

func ascending(columns ...string) run  { return run{columns, false} }
func descending(columns ...string) run { return run{columns, true} }

// order sorts a list, and leaves no ties.
type order struct {
	name string
	runs []run
}

func worstFirst() []string {
	return []string{"severity_order", "policy", "rule", "namespace", "kind", "name", "fingerprint", "cluster_id"}
}

func (s Sort) ofFindings() (order, error) {
	return s.order("findings", map[Sort]run{
		Worst:         ascending("severity_order"),
		Newest:        descending("opened_at"),
		Oldest:        ascending("opened_at"),
		SortAge:       descending("first_opened_at"),
		SortObject:    ascending("namespace", "name", "kind"),
		SortRule:      ascending("policy", "rule"),
		SortPolicy:    ascending("policy"),
		SortNamespace: ascending("namespace"),
		SortTeam:      ascending("team"),
	}, ascending(worstFirst()...))
}

// order puts the sort's own columns before those that break ties, which a "-" leaves as they are.
func (s Sort) order(list string, leads map[Sort]run, ties ...run) (order, error) {
	s = cmp.Or(s, Worst)
	name, reverse := strings.CutPrefix(string(s), "-")
	lead, known := leads[Sort(name)]
	if !known {
		names := mapped(slices.Sorted(maps.Keys(leads)), func(s Sort) string { return string(s) })
		return order{}, badInput("sort", "%q is not one of %s; a leading - reverses the order", s, strings.Join(names, ", "))
	}
	lead.descending = lead.descending != reverse
	o := order{name: list + " by " + string(s)}
	for _, next := range append([]run{lead}, ties...) {
		o.add(next)
	}
	return o, nil
}

// add joins runs of one direction, since an index serves only a single comparison of rows.
func (o *order) add(next run) {
	for _, column := range next.columns {
		last := len(o.runs) - 1
		switch {
		case slices.Contains(o.columns(), column):
		case last >= 0 && o.runs[last].descending == next.descending:
			o.runs[last].columns = append(o.runs[last].columns, column)
		default:
			o.runs = append(o.runs, run{[]string{column}, next.descending})
		}
	}
}

func (o order) columns() (columns []string) {
	for _, r := range o.runs {
		columns = append(columns, r.columns...)
	}
	return columns
}

func (o order) reversed() order {
	return order{o.name, mapped(o.runs, func(r run) run { return run{r.columns, !r.descending} })}
}

func (o order) clause() string {
	var terms []string
	for _, r := range o.runs {
		for _, column := range r.columns {
			if r.descending {
				column += " DESC"
			}
			terms = append(terms, column)
		}
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

// key is an array of a row's sorted columns as text. JSON writes a time in one way, whatever the session's DateStyle.
func (o order) key() string {
	return "ARRAY[" + strings.Join(mapped(o.columns(), func(column string) string { return "to_jsonb(" + column + ") #>> '{}'" }), ", ") + "]"
}

// after is the condition for the rows that follow the one with this key, or for all if it is nil.
func (o order) after(s *statement, key []string) string {
	if key == nil {
		return noCondition
	}
	first, rest := o.runs[0], order{runs: o.runs[1:]}
	size := len(first.columns)
	values := " (" + strings.Join(mapped(key[:size], func(value string) string { return s.arg(value) }), ", ") + ")"
	beyond := "(" + strings.Join(first.columns, ", ") + ") >"
	if first.descending {
		beyond = "(" + strings.Join(first.columns, ", ") + ") <"
	}
	if len(rest.runs) == 0 {
		return beyond + values
	}
	return beyond + "=" + values + " AND (" + beyond + values + " OR " + rest.after(s, key[size:]) + ")"
}
