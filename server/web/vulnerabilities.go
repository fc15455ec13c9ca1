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

// eachCategory gives a count for every category, in their order.
func eachCategory(counts []store.Count) (all []store.Count) {
	for _, category := range finding.Categories() {
		count := store.Count{Key: string(category)}
		if i := slices.IndexFunc(counts, func(c store.Count) bool { return c.Key == count.Key }); i >= 0 {
			count = counts[i]
		}
		all = append(all, count)
	}
	return all
}

// loadUnreported finds the containers that had an open vulnerability, and have no current report.
func (v *visit) loadUnreported(p *findingPage) func(context.Context) error {
	return func(ctx context.Context) error {
		if p.Advisory == nil || !p.IsOpen() {
			return nil
		}
		images, err := v.reader.UnreportedImages(ctx, store.Filter{Clusters: []string{p.Cluster}, Namespaces: []string{p.Resource.Namespace}, At: v.query.filter.At})
		p.Unreported = slices.DeleteFunc(images, func(image store.UnreportedImage) bool {
			return image.Resource != p.Resource || !slices.ContainsFunc(p.Sightings, func(s finding.Sighting) bool { return s.Container == image.Container })
		})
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
