package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// Image is an image in a container of one cluster, and when scans saw it there.
type Image struct {
	stored.Image
	Cluster   string    `json:"cluster"`
	FirstSeen time.Time `json:"firstSeen"`
	LastSeen  time.Time `json:"lastSeen"`
	// InUse is set until a scan that read all workloads finds it no more.
	InUse bool `json:"inUse"`
	// Vulnerabilities is what the last report said by LastSeen, and nil where there was none.
	Vulnerabilities *ImageVulnerabilities `json:"vulnerabilities,omitempty"`
}

// ImageVulnerabilities counts an image's advisories.
type ImageVulnerabilities struct {
	finding.AdvisoryCounts
	// Current is false where the report had expired or gone.
	Current bool `json:"current"`
}

// Images is an answer about images.
type Images struct {
	Images []Image `json:"images"`
	// Total counts all that match, also those that a limit left out.
	Total    int               `json:"total"`
	Coverage coverage.Coverage `json:"-"`
}

// ImagePage chooses a part of a list of images. The zero value is all of it.
type ImagePage struct{ Offset, Limit int }

// Images lists every image on record, or with f.At those that were in use then, by name. Of the
// filter it takes the clusters, namespaces and teams, and the search, whose words must all occur in
// the image, its digest or its workload.
func (r Reader) Images(ctx context.Context, f Filter, page ImagePage) (found Images, err error) {
	f = Filter{Clusters: f.Clusters, Namespaces: f.Namespaces, Teams: f.Teams, At: f.At, Search: f.Search}
	err = r.ask(ctx, f, func(q *question) error {
		found.Coverage, err = q.imageCoverage(ctx)
		if err != nil {
			return err
		}
		return q.images(ctx, page, &found)
	})
	return found, err
}

func (q *question) imageCoverage(ctx context.Context) (coverage.Coverage, error) {
	snapshots, err := q.snapshots(ctx, `jsonb_build_object('namespaces', catalog -> 'namespaces', 'imageGaps', catalog -> 'imageGaps')`)
	if err != nil {
		return coverage.Coverage{}, err
	}
	// Without a time the question is about all that is on record, also where storing has since stopped.
	err = q.needObjects(snapshots, func(s Snapshot) bool { return s.Catalog != nil || q.At.IsZero() && !s.keptFrom.IsZero() })
	if err != nil {
		return coverage.Coverage{}, err
	}
	asked, err := q.coverageQuestion(ctx)
	asked.AboutObjects = true
	return coverage.Assess(mapped(snapshots, func(s Snapshot) coverage.Scan {
		if s.Catalog == nil {
			if q.At.IsZero() && !s.keptFrom.IsZero() {
				s.Missing += ". Its images read as gone since storing stopped, and may still run"
			}
			return s.Scan(nil)
		}
		scan := s.Scan(s.Catalog.ImageGaps)
		scan.TeamsLeftOut = s.teamsLeftOut
		return scan
	}), asked), err
}

func (q *question) images(ctx context.Context, page ImagePage, found *Images) error {
	var s statement
	from := `assay_v1.images`
	if !q.At.IsZero() {
		from = `assay_v1.images_at(` + s.arg(q.At) + `)`
	}
	conditions := []string{"cluster_id = ANY (" + s.arg(q.clusterIDs()) + ")"}
	if q.Namespaces != nil {
		conditions = append(conditions, "namespace = ANY ("+s.arg(q.Namespaces)+")")
	}
	if q.Teams != nil {
		conditions = append(conditions, "team = ANY ("+s.arg(q.Teams)+")")
	}
	for word := range strings.FieldsSeq(strings.ToLower(storableText(q.Search))) {
		const text = `lower(image || '@' || digest || ' ' || kind || '/' || name || ' ' || namespace || '/' || name || ' ' || container)`
		conditions = append(conditions, "strpos("+text+", "+s.arg(word)+") > 0")
	}
	limit := "ALL"
	if page.Limit > 0 {
		limit = s.arg(page.Limit)
	}
	rows, _ := q.tx.Query(ctx, `
		SELECT cluster_id, image, digest, api_version, kind, namespace, name, container, team, first_seen, last_seen, in_use, count(*) OVER (),
			critical, high, medium, low, unknown, report_is_current IS TRUE
		FROM `+from+` WHERE `+strings.Join(conditions, " AND ")+`
		ORDER BY image, cluster COLLATE "C", namespace, kind, name, container, first_seen, digest LIMIT `+limit+` OFFSET `+s.arg(max(page.Offset, 0)), s.args...)
	var i Image
	var clusterID int32
	var n countColumns
	var isCurrent bool
	r := &i.Resource
	found.Images = []Image{}
	_, err := pgx.ForEachRow(rows, []any{
		&clusterID, &i.Image.Image, &i.Digest, &r.APIVersion, &r.Kind, &r.Namespace, &r.Name, &i.Container, &i.Team,
		&i.FirstSeen, nullableTime{&i.LastSeen}, &i.InUse, &found.Total, &n.Critical, &n.High, &n.Medium, &n.Low, &n.Unknown, &isCurrent,
	}, func() error {
		i.Vulnerabilities = nil
		if counts := n.counts(); counts != nil {
			i.Vulnerabilities = &ImageVulnerabilities{*counts, isCurrent}
		}
		i.Cluster = q.nameOf(clusterID)
		found.Images = append(found.Images, i)
		return nil
	})
	return err
}
