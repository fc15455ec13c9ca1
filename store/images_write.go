package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// openImage is an image that is on record as in use.
type openImage struct {
	stored.Image
	id        int64
	firstSeen time.Time
	// continued is set where a new row takes over from it, and kept where it stays as it is.
	continued, kept bool
}

// use is an image in a container, whatever its digest and team.
func use(image stored.Image) stored.Image {
	return stored.Image{Image: image.Image, Resource: image.Resource, Container: image.Container}
}

// changedImages gives the names of the workloads whose images may differ from the record, and their
// images. The names are nil where that may be so of all: a gap may have left rows that no scan lists.
func changedImages(last, contents *stored.Contents) (names []string, images []stored.Image) {
	if last == nil || len(last.Catalog.ImageGaps) > 0 {
		return nil, contents.Images
	}
	before := imagesByName(last.Images)
	names = []string{}
	for name, now := range imagesByName(contents.Images) {
		if !slices.Equal(before[name], now) {
			names = append(names, name)
			images = append(images, now...)
		}
		delete(before, name)
	}
	return slices.AppendSeq(names, maps.Keys(before)), images
}

func imagesByName(images []stored.Image) map[string][]stored.Image {
	byName := map[string][]stored.Image{}
	for _, image := range images {
		name := storableName(image.Resource.Name)
		byName[name] = append(byName[name], image)
	}
	return byName
}

func (l *Lease) writeImages(ctx context.Context, tx pgx.Tx, last, contents *stored.Contents) error {
	names, images := changedImages(last, contents)
	if names != nil && len(names) == 0 {
		return nil
	}
	open := map[stored.Image][]*openImage{}
	var row openImage
	r := &row.Resource
	err := forEach(ctx, tx, `
		SELECT id, first_seen, image, digest, api_version, kind, namespace, name, container, team
		FROM assay.image WHERE cluster_id = $1 AND until = 'infinity' AND ($2::text[] IS NULL OR name IN (SELECT unnest($2)))`, []any{l.clusterID, names},
		[]any{&row.id, &row.firstSeen, &row.Image.Image, &row.Digest, &r.APIVersion, &r.Kind, &r.Namespace, &r.Name, &row.Container, &row.Team},
		func() { open[use(row.Image)] = append(open[use(row.Image)], new(row)) })
	if err != nil {
		return err
	}
	var added []openImage
	for _, image := range images {
		image = storableImage(image)
		added = append(added, succeed(open[use(image)], image, l.At)...)
	}
	var ended, continued []int64
	for _, rows := range open {
		for _, before := range rows {
			if before.continued {
				continued = append(continued, before.id)
			}
			if before.continued || !before.kept && len(contents.Catalog.ImageGaps) == 0 {
				ended = append(ended, before.id)
			}
		}
	}
	if len(ended) > 0 {
		_, err := tx.Exec(ctx, `
			UPDATE assay.image SET until = $2, continued = id = ANY ($4),
				last_seen = (SELECT coalesce(max(started_at), $2) FROM assay.scan WHERE cluster_id = $1 AND leading_scan AND started_at < $2)
			WHERE cluster_id = $1 AND until = 'infinity' AND id = ANY ($3)`, l.clusterID, l.At, ended, append([]int64{}, continued...))
		if err != nil {
			return err
		}
	}
	return inChunks(ctx, tx, l, added, addImages)
}

// succeed marks the rows of an image's use that it keeps or continues, and returns those to add. A
// workload without pods still uses the digests that they had, so a CronJob does not come and go.
func succeed(rows []*openImage, image stored.Image, at time.Time) (added []openImage) {
	same := slices.DeleteFunc(slices.Clone(rows), func(row *openImage) bool {
		return row.Digest != image.Digest && row.Digest != "" && image.Digest != ""
	})
	if len(same) == 0 {
		return []openImage{{Image: image, firstSeen: at}}
	}
	for _, row := range same {
		next := image
		next.Digest = cmp.Or(image.Digest, row.Digest)
		if next == row.Image {
			row.kept = true
		} else {
			row.continued = true
			added = append(added, openImage{Image: next, firstSeen: row.firstSeen})
		}
	}
	return added
}

func storableImage(i stored.Image) stored.Image {
	r := i.Resource
	return stored.Image{
		Image: storableName(i.Image), Digest: storableName(i.Digest), Container: storableName(i.Container), Team: storableName(i.Team),
		Resource: finding.Resource{APIVersion: storableName(r.APIVersion), Kind: storableName(r.Kind), Namespace: storableName(r.Namespace), Name: storableName(r.Name)},
	}
}

func addImages(images []openImage) (string, pgx.NamedArgs) {
	return `
		INSERT INTO assay.image (cluster_id, since, first_seen, image, digest, api_version, kind, namespace, name, container, team)
		SELECT @cluster, @at, * FROM unnest(@first_seen::timestamptz[], @image::text[], @digest::text[], @api_version::text[], @kind::text[],
			@namespace::text[], @name::text[], @container::text[], @team::text[])`,
		pgx.NamedArgs{
			"first_seen":  mapped(images, func(i openImage) time.Time { return i.firstSeen }),
			"image":       mapped(images, func(i openImage) string { return i.Image.Image }),
			"digest":      mapped(images, func(i openImage) string { return i.Digest }),
			"api_version": mapped(images, func(i openImage) string { return i.Resource.APIVersion }),
			"kind":        mapped(images, func(i openImage) string { return i.Resource.Kind }),
			"namespace":   mapped(images, func(i openImage) string { return i.Resource.Namespace }),
			"name":        mapped(images, func(i openImage) string { return i.Resource.Name }),
			"container":   mapped(images, func(i openImage) string { return i.Container }),
			"team":        mapped(images, func(i openImage) string { return i.Team }),
		}
}
