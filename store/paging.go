package store

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// The sizes of a page.
const (
	DefaultLimit = 100
	LargestLimit = 1000
)

// Page asks for a part of a list. Every page shows the list as it stood when the first was read.
type Page struct {
	// Limit is zero for DefaultLimit.
	Limit int
	// Cursor is the Next or Previous of another page, or empty for the first.
	Cursor string
}

// Paging says where a page lies in its list.
type Paging struct {
	// Next and Previous are cursors, and empty where there is no such page.
	Next     string `json:"next,omitempty"`
	Previous string `json:"previous,omitempty"`
	// First and Last number the page's rows within the list, from 1.
	First, Last int `json:"-"`
}

// cursor is a place in a list, and the moment at which the list stands still.
type cursor struct {
	Order string    `json:"o"`
	At    time.Time `json:"t"`
	// Scans holds the last scan of each cluster that the first page saw, in ascending order. Each is
	// the distance from the one before, which keeps a fleet's cursor short enough for an address.
	Scans []int64 `json:"s"`
	// Key has the sorted columns of the row beside the page, and Row that row's number.
	Key []string `json:"k"`
	Row int      `json:"r"`
	// Back is set where the page lies before that row.
	Back bool `json:"b,omitempty"`
}

func errCursor() error {
	return badInput("cursor", "it does not come from this list in this order; start again from the first page")
}

func (c cursor) String() string {
	encoded, _ := json.Marshal(c) // only strings, numbers and a time from the database
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// cursor is zero for a first page.
func (p Page) cursor() (c cursor, err error) {
	if p.Cursor == "" {
		return c, nil
	}
	encoded, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || json.Unmarshal(encoded, &c) != nil || c.At.IsZero() || c.Row < 1 {
		return c, errCursor()
	}
	return c, nil
}

// Pin moves a filter to the moment of the page's cursor, so that counts agree with the page.
func (p Page) Pin(f Filter) (Filter, error) {
	c, err := p.cursor()
	if err != nil || p.Cursor == "" {
		return f, err
	}
	f.At = c.At
	f.scansSeen = map[int64]bool{}
	var id int64
	for _, distance := range c.Scans {
		id += distance
		f.scansSeen[id] = true
	}
	return f, nil
}

// firstCursor fixes the moment of a list whose first page this question reads.
func (q *question) firstCursor(o order) cursor {
	c := cursor{Order: o.name, At: q.moment}
	var previous int64
	for _, id := range slices.Sorted(slices.Values(mapped(q.clusters, func(c Cluster) int64 { return c.ScanID }))) {
		c.Scans = append(c.Scans, id-previous)
		previous = id
	}
	for _, cluster := range q.clusters {
		c.At = latest(c.At, cluster.ScannedAt) // The database's clock may have stepped back.
	}
	return c
}

// lateClusters are those whose scan was under way while the first page was read. A scan is dated
// by its start, so it has since changed how things stood at the cursor's moment.
func (q *question) lateClusters() []Cluster {
	return slices.DeleteFunc(slices.Clone(q.clusters), func(c Cluster) bool { return !q.isLate(c) })
}

func (q *question) isLate(c Cluster) bool {
	return q.scansSeen != nil && c.ScanID != 0 && !q.scansSeen[c.ScanID]
}

// keyed is the part of a row that readPage fills in and reads.
type keyed struct{ SortKey []string }

func (k keyed) key() []string { return k.SortKey }

// listing is a list to read a page of.
type listing struct {
	order order
	// query is a SELECT that ends in a WHERE, and has every column of the order.
	query func(*question, *statement) string
	// ofFindings is set where each row is one finding.
	ofFindings bool
}

// readPage reads one page of a list, and hands its rows to use within the same snapshot.
func readPage[Row interface{ key() []string }](ctx context.Context, r Reader, f Filter, page Page, list listing, use func(*question, []Row) error) (paging Paging, err error) {
	if page.Limit < 0 || page.Limit > LargestLimit {
		return paging, badInput("limit", "a page holds 1 to %d rows", LargestLimit)
	}
	limit := cmp.Or(page.Limit, DefaultLimit)
	from, err := page.cursor()
	if err != nil || page.Cursor != "" && (from.Order != list.order.name || len(from.Key) != len(list.order.columns())) {
		return paging, errCursor()
	}
	f, _ = page.Pin(f) // The cursor has just been checked.
	err = r.ask(ctx, f, func(q *question) error {
		if page.Cursor == "" {
			from = q.firstCursor(list.order)
		}
		rows, err := readBeyond[Row](ctx, q, list, from, limit+1)
		if err != nil {
			return err
		}
		more := len(rows) > limit
		rows = rows[:min(len(rows), limit)]
		if from.Back {
			slices.Reverse(rows)
		}
		if len(rows) > 0 {
			paging = from.pagingOf(rows[0].key(), rows[len(rows)-1].key(), len(rows), more)
		}
		return use(q, rows)
	})
	if page.Cursor != "" && hasCode(err, codeBadNumber, codeNumberOutOfRange, codeBadTime, codeTimeOutOfRange, codeBadCharacter) {
		return paging, errCursor()
	}
	return paging, err
}

// readBeyond reads the rows on the cursor's side of its key, the nearest first.
func readBeyond[Row any](ctx context.Context, q *question, list listing, from cursor, limit int) (rows []Row, err error) {
	o := list.order
	if from.Back {
		o = o.reversed()
	}
	read := func(plan searchPlan) ([]Row, error) {
		if q.Search != "" {
			if err := q.follow(ctx, plan); err != nil {
				return nil, err
			}
		}
		var s statement
		sql := list.query(q, &s) + ` AND ` + o.after(&s, from.Key) + ` AND ` + o.reversed().after(&s, plan.end)
		sql = `SELECT *, ` + o.key() + ` AS sort_key FROM (` + sql + o.clause() + ` LIMIT ` + s.arg(limit) + `) page` + o.clause()
		found, _ := q.tx.Query(ctx, sql, s.args...)
		return pgx.CollectRows(found, pgx.RowToStructByNameLax[Row])
	}
	var plan searchPlan
	if q.Search != "" && list.ofFindings {
		plan, err = q.planSearch(ctx, o, from.Key, limit)
		if err != nil {
			return nil, err
		}
	}
	rows, err = read(plan)
	if err == nil && plan.end != nil && len(rows) < limit { // The sample misled.
		return read(searchPlan{})
	}
	return rows, err
}

// pagingOf places a page that was read from this cursor. more says that rows lie beyond it.
func (c cursor) pagingOf(firstKey, lastKey []string, rows int, more bool) Paging {
	p := Paging{First: c.Row + 1}
	if c.Back {
		p.First = max(1, c.Row-rows)
	}
	p.Last = p.First + rows - 1
	if c.Back || more {
		p.Next = cursor{c.Order, c.At, c.Scans, lastKey, p.Last, false}.String()
	}
	if c.Back && more || !c.Back && c.Key != nil {
		p.Previous = cursor{c.Order, c.At, c.Scans, firstKey, p.First, true}.String()
	}
	return p
}
