package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/zeebo/xxh3"

	"github.com/kubeassay/assay/scanner/finding"
)

// Intake is how far other scanners' reports covered the cluster at its last scan.
func (l *Lease) Intake(ctx context.Context) (intake finding.Intake, err error) {
	var encoded []byte
	err = l.store.pool.QueryRow(ctx, `SELECT intake FROM assay.scan WHERE cluster_id = $1 AND key = $2`, l.clusterID, l.lastKey).Scan(&encoded)
	if errors.Is(err, pgx.ErrNoRows) {
		return intake, nil
	}
	_ = json.Unmarshal(encoded, &intake) // It is NULL where no report was taken in.
	return intake, err
}

// scanIntake is the columns of a scan that tell of other scanners' reports. All are NULL without any.
type scanIntake struct {
	encoded             []byte
	workloads, reported *int
	imagesDigest        pgtype.Int8
}

// writeIntake brings the images' reports up to date, before the scan is written.
func (c *commit) writeIntake(ctx context.Context, tx pgx.Tx) (columns scanIntake, err error) {
	intake := c.result.Intake
	var rows []imageReportRow
	if covered := intake.Vulnerabilities; covered != nil {
		rows = mapped(covered.Images, newImageReportRow)
		columns = scanIntake{workloads: &covered.Workloads, reported: &covered.Current, imagesDigest: pgtype.Int8{Valid: true}}
		for _, row := range rows {
			columns.imagesDigest.Int64 += row.digest
		}
		intake.Vulnerabilities = new(*covered)
		intake.Vulnerabilities.Lacking = nil
	}
	if intake.Vulnerabilities != nil || len(intake.Sources)+len(intake.Malformed) > 0 {
		columns.encoded, err = storableJSON(intake)
		if err != nil {
			return columns, err
		}
	}
	var earlier pgtype.Int8
	// Retiring a cluster ends its rows without a scan, and changes its last key.
	err = tx.QueryRow(ctx, `SELECT (SELECT images_digest FROM assay.scan WHERE cluster_id = $1 AND key = $2)`, c.clusterID, c.lastKey).Scan(&earlier)
	if err != nil || earlier == columns.imagesDigest {
		return columns, err
	}
	return columns, c.writeImageReports(ctx, tx, rows)
}

type imageReportRow struct {
	finding.ImageReport
	identity, digest int64
}

func newImageReportRow(image finding.ImageReport) imageReportRow {
	var buffer [512]byte
	text := buffer[:0]
	r := image.Resource
	for _, part := range [...]string{r.APIVersion, r.Kind, r.Namespace, r.Name, image.Container, image.Image} {
		text = append(append(text, part...), 0)
	}
	identity := xxh3.Hash(text)
	text = strconv.AppendBool(append(append(append(text, image.Team...), 0), image.Reason...), image.Injected)
	if n := image.Counts; n != nil {
		for _, count := range [...]int{n.Critical, n.High, n.Medium, n.Low, n.Unknown} {
			text = strconv.AppendInt(append(text, 0), int64(count), 10)
		}
	}
	return imageReportRow{image, int64(identity), int64(xxh3.Hash(text))}
}

// countColumns reads the five counts of a row, which are all NULL where there was no report.
type countColumns struct{ Critical, High, Medium, Low, Unknown pgtype.Int4 }

func (c countColumns) counts() *finding.AdvisoryCounts {
	if !c.Critical.Valid {
		return nil
	}
	return &finding.AdvisoryCounts{
		Critical: int(c.Critical.Int32), High: int(c.High.Int32), Medium: int(c.Medium.Int32), Low: int(c.Low.Int32), Unknown: int(c.Unknown.Int32),
	}
}

func (l *Lease) writeImageReports(ctx context.Context, tx pgx.Tx, rows []imageReportRow) error {
	type openRow struct {
		Identity, Digest int64
		countColumns
	}
	found, _ := tx.Query(ctx, `
		SELECT identity, digest, critical, high, medium, low, unknown FROM assay.image_report WHERE cluster_id = $1 AND until = 'infinity'`, l.clusterID)
	open, err := pgx.CollectRows(found, pgx.RowToStructByName[openRow])
	if err != nil {
		return err
	}
	stands := map[int64]bool{}
	counts := map[int64]*finding.AdvisoryCounts{}
	for _, row := range open {
		stands[row.Digest] = false
		counts[row.Identity] = row.counts()
	}
	var added []imageReportRow
	for _, row := range rows {
		if _, isOpen := stands[row.digest]; isOpen {
			stands[row.digest] = true
			continue
		}
		if row.Counts == nil { // A report that has gone proves nothing, so what it said stays.
			row.Counts = counts[row.identity]
		}
		added = append(added, row)
	}
	ended := slices.DeleteFunc(mapped(open, func(row openRow) int64 { return row.Digest }), func(digest int64) bool { return stands[digest] })
	_, err = tx.Exec(ctx, `UPDATE assay.image_report SET until = $2 WHERE cluster_id = $1 AND until = 'infinity' AND digest IN (SELECT unnest($3::bigint[]))`,
		l.clusterID, l.At, ended)
	if err != nil {
		return err
	}
	return inChunks(ctx, tx, l, added, addImageReports)
}

func addImageReports(rows []imageReportRow) (string, pgx.NamedArgs) {
	name := func(of func(imageReportRow) string) []string {
		return mapped(rows, func(r imageReportRow) string { return storableName(of(r)) })
	}
	count := func(of func(*finding.AdvisoryCounts) int) []*int {
		return mapped(rows, func(r imageReportRow) *int {
			if r.Counts == nil {
				return nil
			}
			return new(of(r.Counts))
		})
	}
	return `
		INSERT INTO assay.image_report (cluster_id, since, identity, digest, critical, high, medium, low, unknown, injected,
			api_version, kind, namespace, name, container, image, team, reason)
		SELECT @cluster, @at, * FROM unnest(@identity::bigint[], @digest::bigint[], @critical::int[], @high::int[], @medium::int[], @low::int[],
			@unknown::int[], @injected::boolean[], @api_version::text[], @kind::text[], @namespace::text[], @name::text[], @container::text[],
			@image::text[], @team::text[], @reason::text[])`,
		pgx.NamedArgs{
			"identity":    mapped(rows, func(r imageReportRow) int64 { return r.identity }),
			"digest":      mapped(rows, func(r imageReportRow) int64 { return r.digest }),
			"injected":    mapped(rows, func(r imageReportRow) bool { return r.Injected }),
			"critical":    count(func(n *finding.AdvisoryCounts) int { return n.Critical }),
			"high":        count(func(n *finding.AdvisoryCounts) int { return n.High }),
			"medium":      count(func(n *finding.AdvisoryCounts) int { return n.Medium }),
			"low":         count(func(n *finding.AdvisoryCounts) int { return n.Low }),
			"unknown":     count(func(n *finding.AdvisoryCounts) int { return n.Unknown }),
			"api_version": name(func(r imageReportRow) string { return r.Resource.APIVersion }),
			"kind":        name(func(r imageReportRow) string { return r.Resource.Kind }),
			"namespace":   name(func(r imageReportRow) string { return r.Resource.Namespace }),
			"name":        name(func(r imageReportRow) string { return r.Resource.Name }),
			"container":   name(func(r imageReportRow) string { return r.Container }),
			"image":       name(func(r imageReportRow) string { return r.Image }),
			"team":        name(func(r imageReportRow) string { return r.Team }),
			"reason":      name(func(r imageReportRow) string { return r.Reason }),
		}
}

// intakes reads what the clusters' last scans recorded of other scanners' reports.
func (q *question) intakes(ctx context.Context, clusters []Cluster) (map[int32]finding.Intake, error) {
	intakes := map[int32]finding.Intake{}
	var clusterID int32
	var encoded []byte
	err := forEach(ctx, q.tx, `
		SELECT cluster_id, detail FROM assay_v1.report_coverage JOIN unnest($1::int[], $2::bigint[]) last (cluster_id, scan_id) USING (cluster_id, scan_id)`,
		[]any{mapped(clusters, func(c Cluster) int32 { return c.id }), mapped(clusters, func(c Cluster) int64 { return c.ScanID })},
		[]any{&clusterID, &encoded}, func() {
			var intake finding.Intake
			_ = json.Unmarshal(encoded, &intake) // a field that one cluster wrote wrongly must not fail the fleet's list
			intakes[clusterID] = intake
		})
	return intakes, err
}

// UnreportedImage is an image that a workload runs, and that has no current vulnerability report.
type UnreportedImage struct {
	Cluster string `json:"cluster"`
	finding.ImageReport
}

// UnreportedImages lists those in f.Clusters, f.Namespaces and f.Teams at f.At, apart from injected containers'.
func (r Reader) UnreportedImages(ctx context.Context, f Filter) (images []UnreportedImage, err error) {
	type row struct {
		Cluster, Container, Image, Team, Reason string
		finding.Resource
		countColumns
	}
	err = r.ask(ctx, f, func(q *question) error {
		rows, _ := q.tx.Query(ctx, `
			SELECT cluster, api_version, kind, namespace, name, container, image, team, reason, critical, high, medium, low, unknown
			FROM assay_v1.image_reports_at($1)
			WHERE NOT is_current AND NOT injected AND cluster_id = ANY ($2)
				AND ($3::text[] IS NULL OR namespace = ANY ($3)) AND ($4::text[] IS NULL OR team = ANY ($4))
			ORDER BY cluster COLLATE "C", namespace, kind, name, container, image`, orLatest(q.At), q.clusterIDs(), q.Namespaces, q.Teams)
		found, err := pgx.CollectRows(rows, pgx.RowToStructByName[row])
		images = mapped(found, func(r row) UnreportedImage {
			return UnreportedImage{r.Cluster, finding.ImageReport{
				Resource: r.Resource, Team: r.Team, Container: r.Container, Image: r.Image, Reason: r.Reason, Counts: r.counts(),
			}}
		})
		return err
	})
	return images, err
}
