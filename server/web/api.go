package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/kubeassay/assay/report"
	"github.com/kubeassay/assay/report/history"
	"github.com/kubeassay/assay/report/trend"
	"github.com/kubeassay/assay/scanner/finding"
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

// coverage goes with every answer about findings, so that a client can tell clean from unchecked.
type coverage struct {
	At     time.Time      `json:"at"`
	Status finding.Status `json:"status"`
	Gaps   []report.Gap   `json:"gaps"`
	Limits []string       `json:"limits,omitempty"`
}

func (v *visit) coverage(ctx context.Context) (coverage, error) {
	basis, err := history.BasisOf(ctx, v.reader, v.query.filter)
	if err != nil {
		return coverage{}, err
	}
	r := basis.Report()
	return coverage{v.query.Moment(), r.Status(), r.Gaps(), r.Limits()}, nil
}

func (v *visit) apiFindings(ctx context.Context) error {
	page, err := v.listFindings(ctx, v.query.page)
	if err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		coverage
		Findings []*store.Record `json:"findings"`
		Next     string          `json:"next,omitempty"`
	}{c, page.Findings, page.Next}, err)
}

func (v *visit) apiFinding(ctx context.Context) error {
	life, err := v.reader.Life(ctx, v.r.PathValue("fingerprint"))
	if err != nil {
		return err
	}
	return v.answer(struct {
		Finding store.State     `json:"finding"`
		Events  []history.Event `json:"events"`
	}{life[len(life)-1], history.Events(life)}, nil)
}

func (v *visit) apiTrend(ctx context.Context) error {
	by := cmp.Or(store.Dimension(v.query.Get("by")), store.BySeverity)
	t, err := v.reader.Trend(ctx, v.query.filter, store.TrendOptions{Since: v.query.since, Step: v.query.step, By: by})
	if err != nil {
		return err
	}
	c, err := v.coverage(ctx)
	return v.answer(struct {
		coverage
		trend.Document
	}{c, trend.DocumentOf(t)}, err)
}

func (v *visit) apiScans(ctx context.Context) error {
	page, err := v.reader.Scans(ctx, v.query.filter, v.query.page, v.query.results()...)
	return v.answer(struct {
		Scans []store.Scan `json:"scans"`
		Next  string       `json:"next,omitempty"`
	}{page.Scans, page.Next}, err)
}

func (v *visit) apiPolicies(ctx context.Context) error {
	policies, err := v.reader.Policies(ctx, v.query.filter)
	return v.answer(map[string][]store.Policy{"policies": policies}, err)
}

func (v *visit) apiExceptions(ctx context.Context) error {
	exceptions, err := v.reader.Exceptions(ctx, v.query.filter)
	return v.answer(map[string][]store.Exception{"exceptions": exceptions}, err)
}

func (v *visit) apiClusters(ctx context.Context) error {
	basis, err := history.BasisOf(ctx, v.reader, v.query.filter)
	return v.answer(map[string][]store.Cluster{"clusters": basis.Clusters}, err)
}

func (v *visit) apiDescription(context.Context) error {
	v.w.Header().Set("Content-Type", "application/yaml")
	http.ServeFileFS(v.w, v.r, files, "openapi.yaml")
	return nil
}
