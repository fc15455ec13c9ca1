package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/server/signin"
	"github.com/kubeassay/assay/store"
)

// frame is what every page has around its own content.
type frame struct {
	Title string
	// Viewer and Query are nil on the sign-in page.
	Viewer   *signin.Viewer
	Query    *query
	Coverage coverage.Coverage
	// Clusters are those that the page speaks of.
	Clusters []store.Cluster
	Page     any
}

func (v *visit) frame(title string, page any) *frame {
	return &frame{Title: title, Viewer: &v.viewer, Query: v.query, Page: page}
}

// show runs a page's queries side by side and renders it. It adds the state of the clusters, so
// that no page can leave out the warning about what was not checked.
func (v *visit) show(ctx context.Context, name, title string, page any, queries ...func(context.Context) error) error {
	f := v.frame(title, page)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		covered, err := v.reader.Coverage(ctx, v.query.filter)
		f.Coverage = covered.Coverage
		f.Clusters = covered.Recorded
		return err
	})
	for _, query := range queries {
		group.Go(func() error { return query(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	v.pages.render(v.w, http.StatusOK, name, f)
	return nil
}

type tab struct {
	Label, Link string
	Current     bool
}

// Tabs is the main navigation.
func (f *frame) Tabs() []tab {
	section, _, _ := strings.Cut(strings.TrimPrefix(f.Query.path, "/"), "/")
	tabs := []tab{{Label: "Overview", Link: f.Query.To("/"), Current: section == ""}}
	for _, label := range []string{"Findings", "Paths", "Images", "Access", "Policies", "Exceptions", "Reports", "Scans", "Clusters"} {
		if (label == "Access" || label == "Reports") && !f.Viewer.Everything {
			continue
		}
		tabs = append(tabs, tab{label, f.Query.To("/" + strings.ToLower(label)), section == strings.ToLower(label)})
	}
	return tabs
}

// Doubts has a line for each cluster with gaps.
func (f *frame) Doubts() []report.Doubt { return report.Doubts(f.Coverage) }

// LeftOut counts the policies and resources that were left out, and are no gaps.
func (f *frame) LeftOut() string {
	rest := f.Coverage
	rest.Reported = nil // The limits beside it count the workloads without a report.
	return report.LeftOut(rest)
}

// Age is the time from t to the page's moment.
func (f *frame) Age(t time.Time) string { return report.Age(f.Query.Moment().Sub(t)) }

// Ago says when something was: by its age, or on a page about the past by its date.
func (f *frame) Ago(t time.Time) string {
	if f.Query.Past() {
		return report.Moment(t)
	}
	return f.Age(t) + " ago"
}

// Scanned reports whether any cluster in use has a result. Without one, zeros would read as clean.
func (f *frame) Scanned() bool {
	return slices.ContainsFunc(f.Clusters, func(c store.Cluster) bool { return c.ScanID != 0 && !c.Retired() })
}

// Retired lists the retired clusters that the page was asked about, or all if no other is left.
func (f *frame) Retired() []store.Cluster {
	retired := slices.DeleteFunc(slices.Clone(f.Clusters), func(c store.Cluster) bool { return !c.Retired() })
	if len(f.Query.filter.Clusters) == 0 && len(retired) < len(f.Clusters) {
		return nil
	}
	return retired
}

// Scope names the clusters that the page speaks of, or counts them if they are many.
func (f *frame) Scope() string {
	var names []string
	for _, c := range f.Clusters {
		if !c.Retired() || len(f.Query.filter.Clusters) > 0 {
			names = append(names, report.Printable(c.Name))
		}
	}
	if len(names) == 0 || len(names) > 4 {
		return report.Count(len(names), "cluster")
	}
	return strings.Join(names, ", ")
}
