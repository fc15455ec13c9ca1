package web

import (
	"context"

	"github.com/kubeassay/assay/store"
)

const scansPerPage = 50

func (v *visit) scans(ctx context.Context) error {
	var p struct {
		store.ScanPage
		// Unreported has the first of UnreportedCount.
		Unreported      []store.UnreportedImage
		UnreportedCount int
		Values          store.Values
	}
	return v.show(ctx, "scans", "Scans and gaps", &p,
		func(ctx context.Context) (err error) {
			p.ScanPage, err = v.reader.Scans(ctx, v.query.filter, store.Page{Limit: scansPerPage, Cursor: v.query.page.Cursor}, v.query.results()...)
			return err
		},
		func(ctx context.Context) error {
			const most = 20
			images, err := v.reader.UnreportedImages(ctx, v.query.filter)
			p.Unreported = images[:min(len(images), most)]
			p.UnreportedCount = len(images)
			return err
		},
		v.loadValues(&p.Values))
}

func (v *visit) clusters(ctx context.Context) error {
	var p struct {
		Counts map[string]store.Count
		Values store.Values
	}
	p.Counts = map[string]store.Count{}
	return v.show(ctx, "clusters", "Clusters", &p,
		func(ctx context.Context) error {
			counts, err := v.reader.Counts(ctx, v.query.filter, store.ByCluster)
			for _, count := range counts {
				p.Counts[count.Key] = count
			}
			return err
		},
		v.loadValues(&p.Values))
}
