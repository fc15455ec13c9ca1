package store

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

// Record is a stored finding in one of its states.
type Record struct {
	*finding.Finding
	Cluster  string    `json:"cluster"`
	OpenedAt time.Time `json:"openedAt"`
	// FirstOpenedAt is when its age began. That is before OpenedAt where it had left the audit unfixed.
	FirstOpenedAt time.Time `json:"firstOpenedAt"`
	// NewItems are those that this state has, and the one before lacked.
	NewItems []string `json:"newItems,omitempty"`
	// Overdue is set if it was past its deadline, with no exception, at the moment asked about.
	Overdue bool `json:"overdue,omitempty"`
	// Reopened is set if the finding had been open before.
	Reopened bool `json:"reopened,omitempty"`
	// DueAt is zero if the severity has no deadline.
	DueAt time.Time `json:"dueAt,omitzero"`
	// ClosedAt and CloseReason are set if the finding has closed since, also in a look at the past.
	ClosedAt    time.Time           `json:"closedAt,omitzero"`
	CloseReason finding.CloseReason `json:"closeReason,omitempty"`

	clusterID int32
}

const recordColumns = stateColumns + `, severity_order, cluster_id, message, detail, reopened, due_at, overdue, new_items, closed_at, close_reason`

type recordRow struct {
	stateRow
	ClusterID         int32
	Message           string
	Reopened, Overdue bool
	NewItems          []string
	DueAt, ClosedAt   pgtype.Timestamptz
	CloseReason       pgtype.Text
	// The rest is in some queries only.
	keyed
	Change           string
	At, Since, Until pgtype.Timestamptz
	Sampled          int
}

func (q *question) record(row *recordRow) *Record {
	f := row.finding()
	f.Message = row.Message
	var d detail
	_ = json.Unmarshal(row.Detail, &d) // a field that one cluster wrote wrongly must not fail the fleet's list
	d.fill(f)
	if q.limited {
		f.Path = f.Path.Within([]string{f.Resource.Namespace}, f.Resource)
	}
	return &Record{
		Finding: f, Cluster: q.nameOf(row.ClusterID), clusterID: row.ClusterID,
		OpenedAt: row.OpenedAt.Time, FirstOpenedAt: row.FirstOpenedAt.Time, Reopened: row.Reopened, NewItems: row.NewItems,
		DueAt: row.DueAt.Time, Overdue: row.Overdue, ClosedAt: row.ClosedAt.Time, CloseReason: finding.CloseReason(row.CloseReason.String),
	}
}

// eachRow runs a query for recordColumns, until visit returns false.
func (q *question) eachRow(ctx context.Context, sql string, args []any, visit func(*recordRow) bool) error {
	rows, _ := q.tx.Query(ctx, sql, args...) // the rows carry the error
	defer rows.Close()
	for rows.Next() {
		row, err := pgx.RowToAddrOfStructByNameLax[recordRow](rows)
		if err != nil || !visit(row) {
			return err
		}
	}
	return rows.Err()
}

func (q *question) eachRecord(ctx context.Context, sql string, args []any, visit func(*Record) bool) error {
	return q.eachRow(ctx, sql, args, func(row *recordRow) bool { return visit(q.record(row)) })
}

// FindingPage is one page of findings.
type FindingPage struct {
	Findings []*Record
	Paging
}

// Findings returns a page of the findings that are open, or were at f.At.
func (r Reader) Findings(ctx context.Context, f Filter, sort Sort, page Page) (found FindingPage, err error) {
	order, err := sort.ofFindings()
	if err != nil {
		return found, err
	}
	list := listing{order: order, ofFindings: true, query: func(q *question, s *statement) string { return `SELECT ` + recordColumns + q.open(s) }}
	found.Paging, err = readPage(ctx, r, f, page, list, func(q *question, rows []recordRow) error {
		found.Findings = mapped(rows, func(row recordRow) *Record { return q.record(&row) })
		return nil
	})
	return found, err
}

// AllFindings streams every finding that is open, or was at f.At. It holds a connection while it
// runs, and an error ends it.
func (r Reader) AllFindings(ctx context.Context, f Filter, sort Sort) iter.Seq2[*Record, error] {
	return stream(ctx, r, f, func(q *question, yield func(*Record) bool) error {
		order, err := sort.ofFindings()
		if err != nil {
			return err
		}
		var s statement
		sql := `SELECT ` + recordColumns + q.open(&s) + order.clause()
		return q.eachRecord(ctx, sql, s.args, yield)
	})
}

func stream[Item any](ctx context.Context, r Reader, f Filter, produce func(*question, func(Item) bool) error) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		wanted := true
		err := r.ask(ctx, f, func(q *question) error {
			return produce(q, func(item Item) bool { wanted = yield(item, nil); return wanted })
		})
		if err != nil && wanted {
			var none Item
			yield(none, err)
		}
	}
}
