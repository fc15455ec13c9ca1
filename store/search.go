package store

import "context"

// Matches is a page of the findings that a search found.
type Matches struct {
	FindingPage
	// Count counts from the start of this page, and stops at LargestLimit. More says that it did.
	Count int
	More  bool
}

// Search is Findings for a filter with words to search for. No index can find words, so it reads
// the open findings once, and counts the matches on the way.
func (r Reader) Search(ctx context.Context, f Filter, sort Sort, page Page) (found Matches, err error) {
	order, err := sort.order()
	if err != nil {
		return found, err
	}
	var after *position
	limit, err := page.read(&after)
	if err == nil && after != nil && !after.valid(order) {
		err = errCursor()
	}
	if err != nil {
		return found, err
	}
	records := []*Record{}
	err = r.ask(ctx, f, func(q *question) error {
		// Postgres expects many matches, and walks an index in order. With few, that takes four times as long.
		if _, err := q.tx.Exec(ctx, `SET LOCAL enable_indexscan = off`); err != nil {
			return err
		}
		var s statement
		sql := `SELECT ` + recordColumns + q.open(&s) + order.after(&s, after) + order.clause() + ` LIMIT ` + s.arg(LargestLimit+1)
		return q.eachRecord(ctx, sql, s.args, nil, func(record *Record) bool {
			records = append(records, record)
			return true
		})
	})
	found.Findings, found.Count, found.More = records[:min(len(records), limit)], min(len(records), LargestLimit), len(records) > LargestLimit
	if len(records) > limit {
		found.Next = cursorOf(order.positionOf(records[limit-1]))
	}
	return found, err
}
