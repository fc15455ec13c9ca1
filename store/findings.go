package store

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Record is a stored finding in one of its states.
type Record struct {
	*finding.Finding
	Cluster  string    `json:"cluster"`
	OpenedAt time.Time `json:"openedAt"`
	// Reopened is set if the finding had been open before.
	Reopened bool `json:"reopened,omitempty"`
	// DueAt is zero if the severity has no deadline.
	DueAt time.Time `json:"dueAt,omitzero"`
	// ClosedAt and CloseReason are set if the finding has closed since, also in a look at the past.
	ClosedAt    time.Time           `json:"closedAt,omitzero"`
	CloseReason finding.CloseReason `json:"closeReason,omitempty"`

	clusterID int32
}

// OverdueAt reports whether the finding was past its deadline, with no exception, at a moment when it was open.
func (r *Record) OverdueAt(t time.Time) bool {
	return r.Exception == nil && !r.DueAt.IsZero() && r.DueAt.Before(t)
}

const recordColumns = `fingerprint, cluster_id, policy_kind, policy, rule, result, severity_order, message, kind, namespace, name, team,
	exception_name, exception_reason, exception_owner, exception_expires, detail, opened_at, reopened, due_at, closed_at, coalesce(close_reason, '')`

// eachRecord runs a query for recordColumns and then the extra targets, until visit returns false.
func (q *question) eachRecord(ctx context.Context, sql string, args, extra []any, visit func(*Record) bool) error {
	names := map[int32]string{}
	for _, c := range q.clusters {
		names[c.id] = c.Name
	}
	var (
		f              finding.Finding
		r              Record
		severity       int16
		exception      nullableException
		encoded        []byte
		result, reason string
	)
	rows, _ := q.tx.Query(ctx, sql, args...) // the rows carry the error
	stop := errors.New("enough")
	_, err := pgx.ForEachRow(rows, append([]any{
		&f.Fingerprint, &r.clusterID, &f.PolicyKind, &f.Policy, &f.Rule, &result, &severity, &f.Message,
		&f.Resource.Kind, &f.Resource.Namespace, &f.Resource.Name, &f.Team,
		&exception.name, &exception.reason, &exception.owner, &exception.expires, &encoded,
		&r.OpenedAt, &r.Reopened, nullableTime{&r.DueAt}, nullableTime{&r.ClosedAt}, &reason,
	}, extra...), func() error {
		var d detail
		_ = json.Unmarshal(encoded, &d) // a field that one cluster wrote wrongly must not fail the fleet's list
		f.Result, f.Severity, f.Exception = finding.Outcome(result), severityOf(severity), exception.value()
		f.Resource.APIVersion, f.Pods, f.Field, f.Patch = d.APIVersion, d.Pods, d.Field, d.Patch
		f.Guards, f.Remediation, f.Controls, f.Location = d.Guards, d.Remediation, d.Controls, d.Location
		r.Finding, r.Cluster, r.CloseReason = new(f), names[r.clusterID], finding.CloseReason(reason)
		if !visit(new(r)) {
			return stop
		}
		return nil
	})
	if errors.Is(err, stop) {
		return nil
	}
	return err
}

// FindingPage is one page of findings.
type FindingPage struct {
	Findings []*Record
	// Next is the cursor of the following page, and empty on the last.
	Next string
}

// Findings returns a page of the findings that are open, or were at f.At.
func (r Reader) Findings(ctx context.Context, f Filter, sort Sort, page Page) (FindingPage, error) {
	found, err := r.page(ctx, f, sort, page, 0)
	return found.FindingPage, err
}

// Matches is a page of the findings that a search found.
type Matches struct {
	FindingPage
	// Count counts from the start of this page, and stops at LargestLimit. More says that it did.
	Count int
	More  bool
}

// Search is Findings, and counts the matches on the way. No index can find words, so counting
// them apart would read all findings a second time.
func (r Reader) Search(ctx context.Context, f Filter, sort Sort, page Page) (Matches, error) {
	return r.page(ctx, f, sort, page, LargestLimit)
}

func (r Reader) page(ctx context.Context, f Filter, sort Sort, page Page, countTo int) (found Matches, err error) {
	order, err := sort.order()
	if err != nil {
		return found, err
	}
	var after *position
	limit, err := page.read(&after)
	if err != nil {
		return found, err
	}
	if after != nil && !after.valid(order) {
		return found, errCursor()
	}
	records := []*Record{}
	err = r.ask(ctx, f, func(q *question) error {
		if q.Search != "" {
			// Postgres expects many matches, and walks an index in order. With few, that takes three times as long.
			if _, err := q.tx.Exec(ctx, `SET LOCAL enable_indexscan = off`); err != nil {
				return err
			}
		}
		var s statement
		sql := `SELECT ` + recordColumns + q.open(&s) + order.after(&s, after) + order.clause() + ` LIMIT ` + s.arg(max(limit, countTo)+1)
		return q.eachRecord(ctx, sql, s.args, nil, func(record *Record) bool {
			records = append(records, record)
			return true
		})
	})
	found.Findings, found.Count, found.More = records[:min(len(records), limit)], min(len(records), countTo), len(records) > countTo
	if len(records) > limit {
		found.Next = cursorOf(order.positionOf(records[limit-1]))
	}
	return found, err
}

// AllFindings streams every finding that is open, or was at f.At. It holds a connection while it
// runs, and an error ends it.
func (r Reader) AllFindings(ctx context.Context, f Filter, sort Sort) iter.Seq2[*Record, error] {
	return stream(ctx, r, f, func(q *question, yield func(*Record) bool) error {
		order, err := sort.order()
		if err != nil {
			return err
		}
		var s statement
		sql := `SELECT ` + recordColumns + q.open(&s) + order.clause()
		return q.eachRecord(ctx, sql, s.args, nil, yield)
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
