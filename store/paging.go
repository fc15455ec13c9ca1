package store

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// The sizes of a page.
const (
	DefaultLimit = 100
	LargestLimit = 1000
)

// Page asks for a part of a list. Rows that come or go between two pages shift no others.
type Page struct {
	// Limit is zero for DefaultLimit.
	Limit int
	// Cursor is the Next of the page before, or empty for the first.
	Cursor string
}

// read checks the page, and decodes its cursor, if it has one, into position.
func (p Page) read(position any) (limit int, err error) {
	if p.Limit < 0 || p.Limit > LargestLimit {
		return 0, badInput("limit", "a page holds 1 to %d rows", LargestLimit)
	}
	if p.Cursor != "" {
		encoded, err := base64.RawURLEncoding.DecodeString(p.Cursor)
		if err != nil || json.Unmarshal(encoded, position) != nil {
			return 0, errCursor()
		}
	}
	return cmp.Or(p.Limit, DefaultLimit), nil
}

func errCursor() error {
	return badInput("cursor", "it does not come from this list in this order; start again from the first page")
}

func cursorOf(position any) string {
	encoded, _ := json.Marshal(position) // only strings, numbers and times from the database
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// Sort is an order of findings.
type Sort string

// The orders. Worst is that of finding.Compare, and breaks ties in the others. Empty means Worst.
const (
	Worst         Sort = "severity"
	Newest        Sort = "newest"
	Oldest        Sort = "oldest"
	SortPolicy    Sort = "policy"
	SortNamespace Sort = "namespace"
	SortTeam      Sort = "team"
)

// order is one leading column, if any, and then worstFirst.
type order struct {
	sort       Sort
	lead       string
	descending bool
}

func worstFirst() []string {
	return []string{"severity_order", "policy", "rule", "namespace", "kind", "name", "fingerprint", "cluster_id"}
}

func (s Sort) order() (order, error) {
	switch s {
	case Worst, "":
		return order{sort: Worst}, nil
	case Newest, Oldest:
		return order{s, "opened_at", s == Newest}, nil
	case SortPolicy, SortNamespace, SortTeam:
		return order{s, string(s), false}, nil
	}
	return order{}, badInput("sort", "%q is not one of severity, newest, oldest, policy, namespace and team", s)
}

func (o order) clause() string {
	columns := worstFirst()
	if o.descending {
		columns = slices.Insert(columns, 0, o.lead+" DESC")
	} else if o.lead != "" {
		columns = slices.Insert(columns, 0, o.lead)
	}
	return " ORDER BY " + strings.Join(columns, ", ")
}

// position is the last finding of a page.
type position struct {
	Sort     Sort      `json:"o"`
	OpenedAt time.Time `json:"t,omitzero"`
	Lead     string    `json:"l,omitempty"`
	Severity int16     `json:"s"`
	// Names holds the text columns of worstFirst.
	Names   []string `json:"n"`
	Cluster int32    `json:"c"`
}

func (p *position) valid(o order) bool {
	return p.Sort == o.sort && len(p.Names) == 6 && !strings.Contains(p.Lead+strings.Join(p.Names, ""), "\x00")
}

func (o order) positionOf(r *Record) position {
	p := position{
		Sort: o.sort, Severity: severityOrder(r.Severity), Cluster: r.clusterID,
		Lead:  map[Sort]string{SortPolicy: r.Policy, SortNamespace: r.Resource.Namespace, SortTeam: r.Team}[o.sort],
		Names: []string{r.Policy, r.Rule, r.Resource.Namespace, r.Resource.Kind, r.Resource.Name, r.Fingerprint},
	}
	if o.lead == "opened_at" {
		p.OpenedAt = r.OpenedAt
	}
	return p
}

// after is the condition, with its AND, for the rows that follow a position.
func (o order) after(s *statement, p *position) string {
	if p == nil {
		return ""
	}
	values := []string{s.arg(p.Severity)}
	for _, name := range p.Names {
		values = append(values, s.arg(name))
	}
	later := "(" + strings.Join(worstFirst(), ", ") + ") > (" + strings.Join(values, ", ") + ", " + s.arg(p.Cluster) + ")"
	if o.lead == "" {
		return " AND " + later
	}
	var lead any = p.Lead
	if o.lead == "opened_at" {
		lead = p.OpenedAt
	}
	beyond, value := o.lead+" >", s.arg(lead)
	if o.descending {
		beyond = o.lead + " <"
	}
	return " AND " + beyond + "= " + value + " AND (" + beyond + " " + value + " OR " + later + ")"
}
