package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// HasVulnerabilities reports whether any of the clusters takes in vulnerability reports.
func (f *frame) HasVulnerabilities() bool {
	return slices.ContainsFunc(f.Coverage.Clusters, func(c coverage.Cluster) bool { return c.Intake.Vulnerabilities != nil })
}

// loadCategories gives a count for each category, whichever of them is chosen.
func (v *visit) loadCategories(into *[]store.Count) func(context.Context) error {
	return func(ctx context.Context) error {
		filter := v.query.filter
		filter.Category = ""
		counts, err := v.reader.Counts(ctx, filter, store.ByCategory)
		for _, category := range finding.Categories() {
			count := store.Count{Key: string(category)}
			if i := slices.IndexFunc(counts, func(c store.Count) bool { return c.Key == count.Key }); i >= 0 {
				count = counts[i]
			}
			*into = append(*into, count)
		}
		return err
	}
}

// loadUnreported finds the images of an open vulnerability's workload that have no current report.
func (v *visit) loadUnreported(p *findingPage) func(context.Context) error {
	return func(ctx context.Context) error {
		if p.Advisory == nil || !p.IsOpen() {
			return nil
		}
		images, err := v.reader.UnreportedImages(ctx, store.Filter{Clusters: []string{p.Cluster}, Namespaces: []string{p.Resource.Namespace}, At: v.query.filter.At})
		p.Unreported = slices.DeleteFunc(images, func(image store.UnreportedImage) bool { return image.Resource != p.Resource })
		return err
	}
}

// Link is checked again here, since any scanner of a fleet can write what it likes to the database.
func (p *findingPage) Link() string {
	if p.Advisory == nil || !strings.HasPrefix(p.Advisory.Link, "https://") && !strings.HasPrefix(p.Advisory.Link, "http://") {
		return ""
	}
	return p.Advisory.Link
}

// Advisories words an image's counts.
func (*imagesPage) Advisories(image store.Image) string {
	return history.Advisories(image.Vulnerabilities)
}

func (v *visit) apiUnreported(ctx context.Context) error {
	images, err := v.reader.UnreportedImages(ctx, v.query.filter)
	v.query.filter.Category = finding.Vulnerabilities
	c, coverageErr := v.coverage(ctx)
	return v.answer(struct {
		covered
		Images []store.UnreportedImage `json:"images"`
	}{c, images}, cmp.Or(err, coverageErr))
}
