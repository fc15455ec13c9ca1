package web

import (
	"cmp"
	"context"
	"strings"

	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/store"
)

type imagesPage struct {
	storedPage
	Images []store.Image
}

func (v *visit) images(ctx context.Context) error {
	var p imagesPage
	return v.showStored(ctx, "images", "Images", &p, &p.storedPage, func() (coverage.Coverage, error) {
		found, err := v.reader.Images(ctx, v.query.filter, store.ImagePage{Offset: p.Offset, Limit: rowsPerPage})
		p.Images = found.Images
		p.Shown = len(found.Images)
		p.Total = found.Total
		return found.Coverage, err
	})
}

// Name leaves out a digest that the row shows anyway.
func (*imagesPage) Name(image store.Image) string {
	return strings.TrimSuffix(image.Image.Image, "@"+image.Digest)
}

// ShortDigest keeps as much of a digest as people compare by eye.
func (*imagesPage) ShortDigest(digest string) string { return history.ShortDigest(digest) }

func (v *visit) apiImages(ctx context.Context) error {
	offset, offsetErr := v.query.offset()
	asCSV, formatErr := v.query.wantsCSV()
	if err := cmp.Or(offsetErr, formatErr); err != nil {
		return err
	}
	page := store.ImagePage{Offset: offset, Limit: v.query.page.Limit}
	if page.Limit > store.LargestLimit {
		return wrong("limit", "the most is %d; format=csv gives all", store.LargestLimit)
	}
	if !asCSV {
		page.Limit = cmp.Or(page.Limit, store.DefaultLimit)
	}
	found, err := v.reader.Images(ctx, v.query.filter, page)
	if err == nil && asCSV {
		return v.download("images", history.Images(found))
	}
	return v.answer(struct {
		covered
		store.Images
	}{covered{v.query.Moment(), found.Coverage}, found}, err)
}
