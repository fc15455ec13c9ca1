package store

import (
	"context"
	"time"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

type scanID struct {
	cluster int32
	scan    int64
}

// gaps returns a list for each scan.
func (q *question) gaps(ctx context.Context, scans []scanID) (map[scanID][]finding.Gap, error) {
	gaps := map[scanID][]finding.Gap{}
	for _, id := range scans {
		gaps[id] = []finding.Gap{}
	}
	var id scanID
	var gap finding.Gap
	return gaps, forEach(ctx, q.tx, `
		SELECT cluster_id, scan_id, subject, reason FROM assay_v1.gaps
		JOIN unnest($1::int[], $2::bigint[]) wanted (cluster_id, scan_id) USING (cluster_id, scan_id) ORDER BY subject`,
		[]any{mapped(scans, func(id scanID) int32 { return id.cluster }), mapped(scans, func(id scanID) int64 { return id.scan })},
		[]any{&id.cluster, &id.scan, &gap.Subject, &gap.Reason},
		func() { gaps[id] = append(gaps[id], gap) })
}

// Scan is one recorded scan.
type Scan struct {
	ID         int64          `json:"id"`
	Cluster    string         `json:"cluster"`
	StartedAt  time.Time      `json:"startedAt"`
	FinishedAt time.Time      `json:"finishedAt"`
	Status     finding.Status `json:"status"`
	Error      string         `json:"error,omitempty"`
	// ScanCounts is nil for a reader with a team limit.
	*ScanCounts
	Gaps []finding.Gap `json:"gaps"`
}

// ScanCounts is what a scan read and changed, in all teams.
type ScanCounts struct {
	Objects int `json:"objects"`
	Open    int `json:"open"`
	Opened  int `json:"opened"`
	Closed  int `json:"closed"`
	// Namespaces is empty if it covered all.
	Namespaces []string `json:"namespaces,omitempty"`
	Excluded   []string `json:"excluded,omitempty"`
}

type scanRow struct {
	keyed
	ID                    int64
	ClusterID             int32
	StartedAt, FinishedAt time.Time
	Status                finding.Status
	Error                 string
	ScanCounts
}

func (q *question) scan(row scanRow, gaps []finding.Gap) Scan {
	s := Scan{row.ID, q.nameOf(row.ClusterID), row.StartedAt, row.FinishedAt, row.Status, row.Error, &row.ScanCounts, gaps}
	if q.limited {
		s.ScanCounts = nil
		s.Gaps = coverage.WithoutDetails(gaps)
	}
	if q.limited && s.Error != "" {
		s.Error = coverage.Withheld
	}
	return s
}

// ScanPage is one page of scans.
type ScanPage struct {
	Scans []Scan
	Paging
}

// Scans returns a page of the scans of f.Clusters up to f.At, newest first, with any of the
// given statuses or else all.
func (r Reader) Scans(ctx context.Context, f Filter, page Page, statuses ...finding.Status) (found ScanPage, err error) {
	for _, status := range statuses {
		if status != finding.Complete && status != finding.Partial && status != finding.Failed {
			return found, badInput("status", "%q is not one of complete, partial and failed", status)
		}
	}
	list := listing{order: order{"scans", []run{descending("started_at", "id")}}, query: func(q *question, s *statement) string {
		sql := `SELECT id, cluster_id, started_at, finished_at, status, error, objects, open, opened, closed, namespaces, excluded
			FROM assay_v1.scans WHERE cluster_id = ANY (` + s.arg(q.clusterIDs()) + `) AND started_at <= ` + s.arg(orLatest(q.At))
		if len(statuses) > 0 {
			sql += ` AND status = ANY (` + s.arg(statuses) + `)`
		}
		return sql
	}}
	found.Paging, err = readPage(ctx, r, f, page, list, func(q *question, scans []scanRow) error {
		gaps, err := q.gaps(ctx, mapped(scans, func(s scanRow) scanID { return scanID{s.ClusterID, s.ID} }))
		found.Scans = mapped(scans, func(s scanRow) Scan { return q.scan(s, gaps[scanID{s.ClusterID, s.ID}]) })
		return err
	})
	return found, err
}
