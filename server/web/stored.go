package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/kubeassay/assay/report/answer"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/store"
)

// storedPage is what the pages about stored objects have in common.
type storedPage struct {
	Values store.Values
	// Missing says why there is nothing to show, where no objects are on record.
	Missing string
	window
}

// window is the part of a list that a page shows.
type window struct{ Offset, Shown, Total int }

// rowsPerPage is how many images, or lines of an access review, a page shows.
const rowsPerPage = 200

// Previous and Next are offsets, and empty where there is no such page.
func (w window) Previous() string {
	if w.Offset == 0 {
		return ""
	}
	return strconv.Itoa(max(w.Offset-rowsPerPage, 0))
}

func (w window) Next() string {
	if w.Offset+w.Shown >= w.Total {
		return ""
	}
	return strconv.Itoa(w.Offset + w.Shown)
}

func (w window) First() int { return w.Offset + 1 }
func (w window) Last() int  { return w.Offset + w.Shown }

func (q *query) offset() (int, error) {
	if q.Get("offset") == "" {
		return 0, nil
	}
	offset, err := strconv.Atoi(q.Get("offset"))
	if err != nil || offset < 0 {
		return 0, wrong("offset", "%q is not a number of rows", q.Get("offset"))
	}
	return offset, nil
}

// showStored is show for a page whose warning is about the objects that were stored, and not about
// what policies checked.
func (v *visit) showStored(ctx context.Context, name, title string, page any, common *storedPage, ask func() (coverage.Coverage, error)) (err error) {
	f := v.frame(title, page)
	common.Offset, err = v.query.offset()
	if err != nil {
		return err
	}
	f.Coverage, err = ask()
	if missing, ok := errors.AsType[store.NoObjectsError](err); ok {
		common.Missing = missing.Problem // Nothing is wrong with the address.
	} else if err != nil {
		return err
	}
	where := store.Filter{Clusters: v.query.filter.Clusters, At: v.query.filter.At}
	f.Clusters, err = v.reader.Clusters(ctx, where)
	if err != nil {
		return err
	}
	if err := v.loadValues(&common.Values)(ctx); err != nil {
		return err
	}
	v.pages.render(v.w, http.StatusOK, name, f)
	return nil
}

// wantsCSV reads the parameter format.
func (q *query) wantsCSV() (bool, error) {
	format := q.Get("format")
	if format != "" && format != string(answer.JSON) && format != string(answer.CSV) {
		return false, wrong("format", "%q is neither json nor csv", format)
	}
	return format == string(answer.CSV), nil
}

// download sends an answer as a CSV file.
func (v *visit) download(name string, a answer.Answer) error {
	v.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="assay-`+name+`.csv"`)
	_ = a.Write(v.w, answer.CSV) // It fails only if the client has gone.
	return nil
}

// Download is the address of this page's whole list as CSV.
func (q *query) Download() string {
	return q.link("/api/v1"+q.path, q.names(), []string{"format", string(answer.CSV), "offset", ""})
}
