package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
)

// Change is a finding that opened, came back, gained an item or closed.
type Change struct {
	// Change is "opened", "reopened", "grew" or "closed".
	Change string    `json:"change"`
	At     time.Time `json:"at"`
	// Record is the finding as it was at that moment.
	*Record
}

// Changes streams what opened, came back, grew and closed after since and up to f.At, in that order
// and worst first. A finding that both opened and closed in the period appears twice. If only
// some clusters have the history of the whole period, ErrChangesMissing follows the last change.
func (r Reader) Changes(ctx context.Context, f Filter, since time.Time) iter.Seq2[Change, error] {
	return stream(ctx, r, f, func(q *question, yield func(Change) bool) error {
		if err := q.period(since); err != nil {
			return err
		}
		former, err := q.formerDeadlines(ctx, since)
		if err != nil {
			return err
		}
		var s statement
		sql := `SELECT ` + recordColumns + `, change, at FROM assay_v1.changes
			WHERE at > ` + s.arg(since) + ` AND at <= ` + s.arg(orLatest(q.At)) + ` AND (until IS NULL OR until > $1) AND ` + q.conditions(&s) + ` ORDER BY array_position('{opened,reopened,grew,closed}', change), ` + strings.Join(worstFirst(), ", ") + `, at`
		err = q.eachRow(ctx, sql, s.args, func(row *recordRow) bool {
			c := Change{row.Change, row.At.Time, q.record(row)}
			c.DueAt = c.dueThen(former)
			if c.Exception != nil && c.Exception.ExpiredAt(c.At) {
				c.Exception = nil
			}
			return yield(c)
		})
		if short := q.shortHistory(since); err == nil && short != "" {
			return fmt.Errorf("%w: %s", ErrChangesMissing, short)
		}
		return err
	})
}

type formerDeadline struct {
	Severity finding.Severity
	// Within is zero where there was none.
	Within time.Duration
	Until  time.Time
}

func (q *question) formerDeadlines(ctx context.Context, since time.Time) ([]formerDeadline, error) {
	rows, _ := q.tx.Query(ctx, `SELECT severity, coalesce(within, '0'), until FROM assay_v1.former_deadlines WHERE until > $1 ORDER BY until`, since)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[formerDeadline])
}

// dueThen goes by the deadline at the time of the change, so that a later one does not rewrite what was late.
func (c Change) dueThen(former []formerDeadline) time.Time {
	i := slices.IndexFunc(former, func(d formerDeadline) bool { return d.Severity == c.Severity && d.Until.After(c.At) })
	switch {
	case i < 0:
		return c.DueAt
	case former[i].Within == 0:
		return time.Time{}
	}
	return c.FirstOpenedAt.Add(former[i].Within)
}

func (q *question) period(since time.Time) error {
	if !q.At.IsZero() && since.After(q.At) {
		return badInput("since", "the period starts after its end")
	}
	return q.kept("since", since)
}

// State is a stretch of a finding's life in which nothing about it changed.
type State struct {
	*Record
	Since time.Time `json:"since"`
	// Until is zero for the present state of an open finding.
	Until time.Time `json:"until,omitzero"`
	// Brought is how the object had changed where the finding opened or grew with this state, and
	// Ended where it closed with it. They are nil where it had not, or was not stored.
	Brought *ObjectChange `json:"brought,omitempty"`
	Ended   *ObjectChange `json:"ended,omitempty"`
}

// Life returns every state that a finding has had, oldest first. A state whose Since equals its
// OpenedAt is an opening, and one whose Until equals its ClosedAt a closing. The start of a
// fingerprint will do, from six digits. It returns ErrNotFound if there is nothing to show.
func (r Reader) Life(ctx context.Context, fingerprint string) (life []State, err error) {
	err = r.ask(ctx, Filter{}, func(q *question) error {
		life, err = q.life(ctx, fingerprint)
		return err
	})
	return life, err
}

// Lives is Life for a subject that is a fingerprint or KIND/NAME. For an object it returns every
// finding that has ever matched the filter, each in full.
func (r Reader) Lives(ctx context.Context, f Filter, subject string) (lives [][]State, err error) {
	fingerprints := []string{subject}
	if kind, name, isObject := strings.Cut(storableName(subject), "/"); isObject {
		err = r.ask(ctx, f, func(q *question) error {
			var s statement
			sql := `SELECT fingerprint FROM assay_v1.finding_states
				WHERE name = ` + s.arg(name) + ` AND lower(kind) = ` + s.arg(strings.ToLower(kind)) + ` AND ` + q.conditions(&s) + `
				GROUP BY 1 ORDER BY min(since), min(severity_order), 1`
			rows, _ := q.tx.Query(ctx, sql, s.args...)
			fingerprints, err = pgx.CollectRows(rows, pgx.RowTo[string])
			if err == nil && len(fingerprints) == 0 {
				return ErrNotFound
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	err = r.ask(ctx, Filter{Clusters: f.Clusters}, func(q *question) error {
		for _, fingerprint := range fingerprints {
			life, err := q.life(ctx, fingerprint)
			if err != nil {
				return err
			}
			lives = append(lives, life)
		}
		return nil
	})
	return lives, err
}

func (q *question) life(ctx context.Context, fingerprint string) (life []State, err error) {
	fingerprint = strings.ToLower(strings.TrimSpace(fingerprint))
	if !isFingerprint(fingerprint) {
		return nil, badInput("fingerprint", "%q is not 6 to 32 hexadecimal digits", fingerprint)
	}
	var s statement
	sql := `SELECT ` + recordColumns + `, since, until FROM assay_v1.finding_states
		WHERE cluster_id = ANY (` + s.arg(q.clusterIDs()) + `) AND fingerprint >= ` + s.arg(fingerprint) + ` AND fingerprint < ` + s.arg(fingerprint+"g") + `
		AND ` + q.conditions(&s) + ` ORDER BY since`
	err = q.eachRow(ctx, sql, s.args, func(row *recordRow) bool {
		life = append(life, splitAtExpiry(State{Record: q.record(row), Since: row.Since.Time, Until: row.Until.Time}, q.moment)...)
		return true
	})
	// A fingerprint hashes its cluster's UID. In any other cluster it was planted by that one's login.
	if slices.ContainsFunc(life, func(s State) bool { return s.clusterID != life[0].clusterID }) {
		life = slices.DeleteFunc(life, func(s State) bool {
			return !slices.ContainsFunc(q.clusters, func(c Cluster) bool { return c.id == s.clusterID && s.Key().Fingerprint(c.UID) == s.Fingerprint })
		})
	}
	if err == nil && len(life) == 0 {
		return q.lifeOfRenamed(ctx, fingerprint)
	}
	for _, state := range life {
		if state.Fingerprint != life[0].Fingerprint {
			return nil, badInput("fingerprint", "several findings start with %s: give more digits", fingerprint)
		}
	}
	if err != nil {
		return nil, err
	}
	return life, q.addObjectChanges(ctx, life)
}

// lifeOfRenamed finds a finding by the fingerprint that scans give it since its rule was renamed.
func (q *question) lifeOfRenamed(ctx context.Context, fingerprint string) ([]State, error) {
	var s statement
	var stored string
	sql := `SELECT fingerprint` + q.open(&s) + ` AND starts_with(detail ->> 'scanFingerprint', ` + s.arg(fingerprint) + `) LIMIT 1`
	err := q.tx.QueryRow(ctx, sql, s.args...).Scan(&stored)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return q.life(ctx, stored)
}

// splitAtExpiry ends a state's exception when it expired, and not at the next scan.
func splitAtExpiry(state State, now time.Time) []State {
	if state.Exception == nil || !state.Exception.ExpiredAt(cmp.Or(state.Until, now).Add(-time.Microsecond)) {
		return []State{state}
	}
	later := State{Record: new(*state.Record), Since: state.Exception.Expires, Until: state.Until}
	later.Finding = withException(state.Finding, nil)
	later.NewItems = nil
	state.Until = later.Since
	state.Overdue = false
	return []State{state, later}
}

// isFingerprint reports whether text is a fingerprint, or enough of its start.
func isFingerprint(text string) bool {
	return len(text) >= 6 && len(text) <= 32 && strings.Trim(text, "0123456789abcdef") == ""
}
