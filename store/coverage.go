package store

import (
	"context"
	"slices"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// withheld stands in for text that a reader with a team limit may not see.
const withheld = "the details are shown to those who may see every team"

// Cluster is how well a cluster is covered.
type Cluster struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
	// ScanID, ScannedAt, Status and Gaps are those of the last scan that gave a result. They are
	// empty if there is none. A narrow scan counts only to add gaps, and not beside a schedule.
	ScanID    int64          `json:"scanId,omitempty"`
	ScannedAt time.Time      `json:"scannedAt,omitzero"`
	Status    finding.Status `json:"status,omitempty"`
	Gaps      []finding.Gap  `json:"gaps"`
	GapCount  int            `json:"gapCount"`
	// Stale is set if no scan has given a result, or if the next is long overdue.
	Stale bool `json:"stale"`
	// NarrowedAt is the time of the very last result, if that left out a part of the audit.
	NarrowedAt time.Time `json:"narrowedAt,omitzero"`
	// LastCompleteAt is when the cluster was last scanned in full, if ever.
	LastCompleteAt time.Time `json:"lastCompleteAt,omitzero"`
	// FailedAt and Error are set if a scan has failed since the last result.
	FailedAt time.Time `json:"failedAt,omitzero"`
	Error    string    `json:"error,omitempty"`
	// KeptFrom is set once retention has removed older history.
	KeptFrom  time.Time `json:"keptFrom,omitzero"`
	RetiredAt time.Time `json:"retiredAt,omitzero"`
	// Limited is set for a reader with a team limit, from which details are withheld.
	Limited bool `json:"-"`

	id             int32
	firstScannedAt time.Time
}

// Retired reports whether the cluster is gone. Its findings are closed, and it needs no scans.
func (c Cluster) Retired() bool { return !c.RetiredAt.IsZero() }

// KeptSince returns since, or the later moment before which retention has left none of the
// clusters any history. A single cluster's retention thus hides nothing of the others.
func KeptSince(clusters []Cluster, since time.Time) time.Time {
	var horizons []time.Time
	for _, c := range clusters {
		if !c.firstScannedAt.IsZero() {
			horizons = append(horizons, c.KeptFrom)
		}
	}
	if horizons == nil {
		return since
	}
	return latest(since, slices.MinFunc(horizons, time.Time.Compare))
}

// Clusters lists the clusters that the filter names, or all, as they stood at f.At. For a past
// moment it leaves out those that were added later, unless they are named. One whose history
// of that moment is gone is listed, without a scan.
func (r Reader) Clusters(ctx context.Context, f Filter) (clusters []Cluster, err error) {
	err = r.ask(ctx, f, func(q *question) error {
		clusters = slices.DeleteFunc(append([]Cluster{}, q.clusters...), func(c Cluster) bool {
			return q.Clusters == nil && !q.At.IsZero() && c.ScanID == 0 && c.FailedAt.IsZero() && !q.At.Before(c.KeptFrom)
		})
		narrowed, err := q.narrowed(ctx)
		if err != nil {
			return err
		}
		gaps, err := q.gaps(ctx, mapped(clusters, func(c Cluster) scanID { return scanID{c.id, c.ScanID} }))
		for i := range clusters {
			c := &clusters[i]
			c.Gaps, c.Error, c.Limited = gaps[scanID{c.id, c.ScanID}], q.withhold(c.Error), q.limited
			if c.ScanID != 0 {
				c.NarrowedAt = narrowed[c.id]
			}
			if q.limited {
				c.GapCount = len(c.Gaps)
			}
		}
		return err
	})
	return clusters, err
}

// narrowed gives the time of each cluster's last result, where that was narrow.
func (q *question) narrowed(ctx context.Context) (map[int32]time.Time, error) {
	times := map[int32]time.Time{}
	var id int32
	var at time.Time
	return times, forEach(ctx, q.tx, `
		SELECT c.id, started_at FROM unnest($1::int[]) c (id), LATERAL (
			SELECT started_at, narrow FROM assay_v1.scans WHERE cluster_id = c.id AND started_at <= $2 AND status <> 'failed'
			ORDER BY started_at DESC LIMIT 1) last
		WHERE narrow`, []any{q.clusterIDs(), orLatest(q.At)}, []any{&id, &at}, func() { times[id] = at })
}

func (q *question) withhold(text string) string {
	if q.limited && text != "" {
		return withheld
	}
	return text
}

type scanID struct {
	cluster int32
	scan    int64
}

// gaps returns a list for each scan. A reader with a team limit learns only that there are some.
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
		func() {
			if gaps[id] = append(gaps[id], gap); q.limited {
				gaps[id] = []finding.Gap{{Subject: "part of the cluster", Reason: "it was not checked; " + withheld}}
			}
		})
}

// Scan is one recorded scan. Its counts are zero for a reader with a team limit.
type Scan struct {
	ID         int64          `json:"id"`
	Cluster    string         `json:"cluster"`
	StartedAt  time.Time      `json:"startedAt"`
	FinishedAt time.Time      `json:"finishedAt"`
	Status     finding.Status `json:"status"`
	Error      string         `json:"error,omitempty"`
	Objects    int            `json:"objects"`
	Open       int            `json:"open"`
	Opened     int            `json:"opened"`
	Closed     int            `json:"closed"`
	// Narrow is set if it left out policies or namespaces that are on record for the cluster.
	Narrow bool `json:"narrow,omitempty"`
	// Namespaces is empty if it covered all.
	Namespaces []string      `json:"namespaces,omitempty"`
	Excluded   []string      `json:"excluded,omitempty"`
	Gaps       []finding.Gap `json:"gaps"`

	clusterID int32
}

// ScanPage is one page of scans.
type ScanPage struct {
	Scans []Scan
	// Next is the cursor of the following page, and empty on the last.
	Next string
}

// Scans returns a page of the scans of f.Clusters up to f.At, newest first, with any of the
// given statuses or else all.
func (r Reader) Scans(ctx context.Context, f Filter, page Page, statuses ...finding.Status) (found ScanPage, err error) {
	var after struct {
		At time.Time `json:"at"`
		ID int64     `json:"id"`
	}
	limit, err := page.read(&after)
	if err != nil {
		return found, err
	}
	if page.Cursor != "" && after.ID == 0 {
		return found, errCursor()
	}
	for _, status := range statuses {
		if status != finding.Complete && status != finding.Partial && status != finding.Failed {
			return found, badInput("status", "%q is not one of complete, partial and failed", status)
		}
	}
	found.Scans = []Scan{}
	err = r.ask(ctx, f, func(q *question) error {
		var s Scan
		err := forEach(ctx, q.tx, `
			SELECT id, cluster_id, cluster, started_at, finished_at, status, error, objects, open, opened, closed, narrow, namespaces, excluded
			FROM assay_v1.scans WHERE cluster_id = ANY ($1) AND started_at <= $2 AND (started_at, id) < ($3, $4)
				AND (cardinality($5::text[]) = 0 OR status = ANY ($5))
			ORDER BY started_at DESC, id DESC LIMIT $6`,
			[]any{q.clusterIDs(), orLatest(q.At), orLatest(after.At), after.ID, mapped(statuses, func(s finding.Status) string { return string(s) }), limit + 1},
			[]any{&s.ID, &s.clusterID, &s.Cluster, &s.StartedAt, &s.FinishedAt, &s.Status, &s.Error, &s.Objects, &s.Open, &s.Opened, &s.Closed, &s.Narrow, &s.Namespaces, &s.Excluded},
			func() {
				if s.Error = q.withhold(s.Error); q.limited {
					s.Objects, s.Open, s.Opened, s.Closed, s.Namespaces, s.Excluded = 0, 0, 0, 0, nil, nil
				}
				found.Scans, s = append(found.Scans, s), Scan{}
			})
		if err != nil {
			return err
		}
		if len(found.Scans) > limit {
			found.Scans = found.Scans[:limit]
			after.At, after.ID = found.Scans[limit-1].StartedAt, found.Scans[limit-1].ID
			found.Next = cursorOf(after)
		}
		gaps, err := q.gaps(ctx, mapped(found.Scans, func(s Scan) scanID { return scanID{s.clusterID, s.ID} }))
		for i, s := range found.Scans {
			found.Scans[i].Gaps = gaps[scanID{s.clusterID, s.ID}]
		}
		return err
	})
	return found, err
}
