package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/kubeassay/assay/internal/timetext"
	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/report/trend"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/priority"
	"github.com/kubeassay/assay/store"
)

func writeJSON(w http.ResponseWriter, status int, value any) {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // A fault in a type. The server logs it and drops the connection.
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(report.EscapeControls(encoded), '\n')) // It fails only if the client has gone.
}

// answer sends a value, unless getting it failed.
func (v *visit) answer(value any, err error) error {
	if err == nil {
		writeJSON(v.w, http.StatusOK, value)
	}
	return err
}

// covered goes with every answer, so that a client can tell clean from unchecked.
type covered struct {
	At time.Time `json:"at"`
	coverage.Coverage
}

func (v *visit) coverage(ctx context.Context) (covered, error) {
	c, err := v.reader.Coverage(ctx, v.query.filter)
	return covered{v.query.Moment(), c.Coverage}, err
}

func (v *visit) apiPriorities(ctx context.Context) error {
	priorities, err := v.reader.Priorities(ctx, v.query.filter)
	c, coverageErr := v.coverage(ctx)
	return v.answer(struct {
		covered
		Priorities []priority.Priority `json:"priorities"`
	}{c, priorities}, cmp.Or(err, coverageErr))
}

func (v *visit) apiFindings(ctx context.Context) error {
	page, err := v.reader.Findings(ctx, v.query.findingFilter(), v.query.sort(), v.query.page)
	if err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		covered
		Findings []*store.Record `json:"findings"`
		store.Paging
	}{c, page.Findings, page.Paging}, err)
}

func (v *visit) apiGroups(ctx context.Context) error {
	page, err := v.reader.Groups(ctx, v.query.findingFilter(), cmp.Or(v.query.grouping(), store.PerObject), v.query.sort(), v.query.page)
	if err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		covered
		Groups []store.Group `json:"groups"`
		store.Paging
	}{c, page.Groups, page.Paging}, err)
}

func (v *visit) apiFinding(ctx context.Context) error {
	life, err := v.reader.LifeUntil(ctx, v.query.filter, v.r.PathValue("fingerprint"))
	if err != nil {
		return err
	}
	v.query.filter.Clusters = []string{life[0].Cluster}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		covered
		Finding store.State     `json:"finding"`
		Events  []history.Event `json:"events"`
	}{c, life[len(life)-1], history.Events(life)}, err)
}

func (v *visit) apiTrend(ctx context.Context) error {
	by := cmp.Or(store.Dimension(v.query.Get("by")), store.BySeverity)
	// As for 'assay trend', both ends of the period count back from now. parseQuery has checked the text.
	since, _ := timetext.ParseSince(v.query.Get("since"), v.query.now)
	t, err := v.reader.Trend(ctx, v.query.filter, store.TrendOptions{Since: since, Step: v.query.step, By: by})
	if err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		covered
		trend.Document
	}{c, trend.DocumentOf(t)}, err)
}

func (v *visit) apiScans(ctx context.Context) error {
	page, err := v.reader.Scans(ctx, v.query.filter, v.query.page, v.query.results()...)
	c, coverageErr := v.coverage(ctx)
	return v.answer(struct {
		covered
		Scans []store.Scan `json:"scans"`
		store.Paging
	}{c, page.Scans, page.Paging}, cmp.Or(err, coverageErr))
}

func (v *visit) apiPolicies(ctx context.Context) error {
	policies, err := v.reader.Policies(ctx, v.query.filter)
	c, coverageErr := v.coverage(ctx)
	return v.answer(struct {
		covered
		Policies []store.Policy `json:"policies"`
	}{c, policies}, cmp.Or(err, coverageErr))
}

func (v *visit) apiExceptions(ctx context.Context) error {
	exceptions, err := v.reader.Exceptions(ctx, v.query.filter)
	c, coverageErr := v.coverage(ctx)
	return v.answer(struct {
		covered
		Exceptions []store.Exception `json:"exceptions"`
	}{c, exceptions}, cmp.Or(err, coverageErr))
}

func (v *visit) apiClusters(ctx context.Context) error {
	c, err := v.reader.Coverage(ctx, v.query.filter)
	return v.answer(struct {
		covered
		Clusters []store.Cluster `json:"clusters"`
	}{covered{v.query.Moment(), c.Coverage}, c.Recorded}, err)
}

func (v *visit) apiDescription(context.Context) error {
	v.w.Header().Set("Content-Type", "application/yaml")
	http.ServeFileFS(v.w, v.r, files, "openapi.yaml")
	return nil
}
