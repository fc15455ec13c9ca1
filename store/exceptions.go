package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/finding"
)

// Exception is an exception as it was loaded in one cluster.
type Exception struct {
	finding.ExceptionUse
	Cluster string `json:"cluster"`
	// Partial is set where the cluster's last scan had gaps, so that it may match more.
	Partial bool `json:"partial,omitempty"`
}

// StateAt calls an exception unused only where a complete scan has shown it.
func (e Exception) StateAt(at time.Time) finding.ExceptionState {
	state := e.ExceptionUse.StateAt(at)
	if state == finding.Unused && e.Partial {
		return finding.Unknown
	}
	return state
}

type exceptionRow struct {
	ID                                   int64
	ClusterID                            int32
	Cluster                              string
	Name, Reason, Owner, Source, Problem string
	ExpiresAt                            pgtype.Timestamptz
	Matched, Outgrown                    int
}

func (r exceptionRow) use() finding.ExceptionUse {
	return finding.ExceptionUse{
		Exception: finding.Exception{Name: r.Name, Reason: r.Reason, Owner: r.Owner, Expires: r.ExpiresAt.Time},
		Source:    r.Source, Matched: r.Matched, Outgrown: r.Outgrown, Problem: r.Problem,
	}
}

// Exceptions lists the exceptions loaded in f.Clusters at f.At, expired ones too, the first to
// expire first. If the filter names namespaces, policies, severities or teams, or the reader has
// a team limit, it lists those that cover such findings, and Matched counts only these. A
// reader with a team limit is not told their source.
func (r Reader) Exceptions(ctx context.Context, f Filter) (exceptions []Exception, err error) {
	f = Filter{Clusters: f.Clusters, Namespaces: f.Namespaces, Policies: f.Policies, Severities: f.Severities, Teams: f.Teams, At: f.At}
	err = r.ask(ctx, f, func(q *question) error {
		var s statement
		counts, from := "matched, outgrown", `assay_v1.exceptions_at(`+s.arg(orLatest(q.At))+`) e`
		if q.limited || len(q.Severities)+len(slices.Concat(q.Namespaces, q.Policies, q.Teams)) > 0 {
			counts = "covered AS matched"
			from += ` JOIN (SELECT cluster_id, exception_name AS name, count(*) AS covered` + q.open(&s) + ` AND excepted GROUP BY 1, 2) c USING (cluster_id, name)`
		}
		sql := `SELECT cluster_id, cluster, name, reason, owner, expires_at, source, problem, ` + counts + ` FROM ` + from + `
			WHERE cluster_id = ANY (` + s.arg(q.clusterIDs()) + `) ORDER BY expires_at, name COLLATE "C", cluster COLLATE "C"`
		rows, _ := q.tx.Query(ctx, sql, s.args...)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[exceptionRow])
		exceptions = mapped(found, func(row exceptionRow) Exception {
			if q.limited {
				row.Source = ""
			}
			partial := slices.ContainsFunc(q.clusters, func(c Cluster) bool { return c.id == row.ClusterID && c.Status != finding.Complete })
			return Exception{row.use(), row.Cluster, partial}
		})
		return err
	})
	return exceptions, err
}

// writeExceptions brings the record of the loaded exceptions up to date. Those that the scan could
// not read stay on record. waiting has the matches that the scan did not count.
func (l *Lease) writeExceptions(ctx context.Context, tx pgx.Tx, result *finding.Result, recorded []exceptionRow, waiting map[string]int) error {
	loaded := map[string]finding.ExceptionUse{}
	for _, use := range result.Exceptions {
		use.Exception = storableException(use.Exception)
		use.Source = storableText(use.Source)
		use.Problem = storableText(use.Problem)
		use.Matched += waiting[use.Name]
		loaded[use.Name] = use
	}
	var ended []int64
	for _, row := range recorded {
		before := row.use()
		now, listed := loaded[before.Name]
		if listed && result.Status != finding.Complete && now.Problem == "" {
			// A scan that saw only a part cannot tell that an exception matches less.
			now.Matched = max(now.Matched, before.Matched)
			loaded[before.Name] = now
		}
		switch {
		case listed && now == before:
			delete(loaded, before.Name)
		case listed || !result.UnreadExceptions.Includes(before):
			ended = append(ended, row.ID)
		}
	}
	if len(ended)+len(loaded) == 0 {
		return nil
	}
	var batch pgx.Batch
	batch.Queue(`UPDATE assay.exception SET until = $2 WHERE cluster_id = $1 AND id = ANY ($3)`, l.clusterID, l.At, ended)
	for _, use := range loaded {
		batch.Queue(`
			INSERT INTO assay.exception (cluster_id, since, name, reason, owner, expires_at, source, matched, outgrown, problem)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			l.clusterID, l.At, use.Name, use.Reason, use.Owner, orNull(use.Expires), use.Source, use.Matched, use.Outgrown, use.Problem)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

func (l *Lease) loadExceptions(ctx context.Context, tx pgx.Tx) ([]exceptionRow, error) {
	rows, _ := tx.Query(ctx, `
		SELECT id, name, reason, owner, expires_at, source, matched, outgrown, problem
		FROM assay.exception WHERE cluster_id = $1 AND until IS NULL`, l.clusterID)
	return pgx.CollectRows(rows, pgx.RowToStructByNameLax[exceptionRow])
}

// unreadExceptions names those on record that a scan could not read, and that so stay in force.
func unreadExceptions(result *finding.Result, recorded []exceptionRow) map[string]bool {
	unread := map[string]bool{}
	for _, row := range recorded {
		unread[row.Name] = result.UnreadExceptions.Includes(row.use())
	}
	for _, use := range result.Exceptions {
		delete(unread, storableName(use.Name))
	}
	return unread
}
