package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
)

// Cluster is how well a cluster is covered, for the question that was asked.
type Cluster struct {
	// Name is the one that it had at the moment asked about.
	Name   string          `json:"name"`
	UID    string          `json:"uid"`
	Health coverage.Health `json:"standing"`
	// ScanID, ScannedAt, Status and Gaps are those of the last scan that gave a result. They are
	// empty if there is none.
	ScanID    int64          `json:"scanId,omitempty"`
	ScannedAt time.Time      `json:"scannedAt,omitzero"`
	Status    finding.Status `json:"status,omitempty"`
	Gaps      []finding.Gap  `json:"gaps"`
	// GapCount is nil where a reader with a team limit may not know it.
	GapCount *int `json:"gapCount,omitempty"`
	// Stale is set if no scan has given a result, or if the next is long overdue.
	Stale bool `json:"stale"`
	// LastCompleteAt is when the cluster was last scanned in full, if ever.
	LastCompleteAt time.Time `json:"lastCompleteAt,omitzero"`
	// FailedAt and Error are set if a scan has failed since the last result.
	FailedAt time.Time `json:"failedAt,omitzero"`
	Error    string    `json:"error,omitempty"`
	// KeptFrom is set once retention has removed older history.
	KeptFrom  time.Time `json:"keptFrom,omitzero"`
	RetiredAt time.Time `json:"retiredAt,omitzero"`

	id                    int32
	presentName           string
	firstScannedAt        time.Time
	namespaces, excluded  []string
	teamsLeftOut          []string
	policiesUnread, swept bool
}

// Retired reports whether the cluster is gone. Its findings are closed, and it needs no scans.
func (c Cluster) Retired() bool { return c.Health == coverage.Retired }

type coverageRow struct {
	ClusterID                                                                int32
	Cluster, PresentName                                                     string
	Health                                                                   coverage.Health
	UID, Status, Error                                                       pgtype.Text
	ScanID                                                                   pgtype.Int8
	ScannedAt, LastCompleteAt, FailedAt, FirstScannedAt, KeptFrom, RetiredAt pgtype.Timestamptz
	Stale, PoliciesUnread, Swept                                             bool
	Namespaces, Excluded, TeamsLeftOut                                       []string
}

func (r coverageRow) cluster() Cluster {
	return Cluster{
		Name: r.Cluster, UID: r.UID.String, Health: r.Health, ScanID: r.ScanID.Int64, ScannedAt: r.ScannedAt.Time,
		Status: finding.Status(r.Status.String), Stale: r.Stale, LastCompleteAt: r.LastCompleteAt.Time,
		FailedAt: r.FailedAt.Time, Error: r.Error.String, KeptFrom: r.KeptFrom.Time, RetiredAt: r.RetiredAt.Time,
		id: r.ClusterID, presentName: r.PresentName, firstScannedAt: r.FirstScannedAt.Time,
		namespaces: r.Namespaces, excluded: r.Excluded, teamsLeftOut: r.TeamsLeftOut, policiesUnread: r.PoliciesUnread, swept: r.Swept,
	}
}

// findClusters refuses a name or a time that the database knows nothing of: an empty answer
// would read as a clean one.
func (q *question) findClusters(ctx context.Context, visible bool) error {
	if err := q.tx.QueryRow(ctx, `SELECT coalesce($1, clock_timestamp())`, orNull(q.At)).Scan(&q.moment); err != nil {
		return err
	}
	source := `
		SELECT cluster_id, cluster, present_name, health, uid, status, error, scan_id, scanned_at, last_complete_at, failed_at,
			first_scanned_at, kept_from, retired_at, stale, policies_unread, swept, namespaces, excluded, teams_left_out
		FROM assay_v1.coverage_at(@at)`
	if q.namesSuffice && q.At.IsZero() {
		source = `SELECT cluster_id, cluster, cluster AS present_name, kept_from, NULL::bigint AS scan_id FROM assay_v1.roster`
	}
	rows, _ := q.tx.Query(ctx, `
		SELECT * FROM (`+source+`) c WHERE @visible AND (@names::text[] IS NULL OR cluster = ANY (@names) OR present_name = ANY (@names))
		ORDER BY cluster COLLATE "C", scan_id IS NULL`, pgx.NamedArgs{"at": orLatest(q.At), "names": q.Clusters, "visible": visible})
	found, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[coverageRow])
	if err != nil {
		return err
	}
	// A name can pass from one cluster to another. It means the one that had it then, if any did.
	var meant []int32
	for _, name := range q.Clusters {
		i := slices.IndexFunc(found, func(r coverageRow) bool { return r.Cluster == name })
		if i < 0 {
			i = slices.IndexFunc(found, func(r coverageRow) bool { return r.PresentName == name })
		}
		if i < 0 {
			return unknownCluster(name)
		}
		meant = append(meant, found[i].ClusterID)
	}
	q.names = make(map[int32]string, len(found))
	for _, row := range found {
		if q.Clusters == nil || slices.Contains(meant, row.ClusterID) {
			q.clusters = append(q.clusters, row.cluster())
			q.names[row.ClusterID] = row.Cluster
		}
	}
	return q.kept("at", q.moment)
}

// keyThen gives a group that is a cluster the name that it had at the moment asked about.
func (q *question) keyThen(by Dimension, key string) string {
	if by == ByCluster && !q.At.IsZero() {
		if i := slices.IndexFunc(q.clusters, func(c Cluster) bool { return c.presentName == key }); i >= 0 {
			return q.clusters[i].Name
		}
	}
	return key
}

func (q *question) nameOf(clusterID int32) string { return q.names[clusterID] }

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
