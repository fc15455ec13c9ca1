// Package metrics exposes scans to Prometheus. Labels never reveal objects or namespaces.
package metrics

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/store"
)

// Metrics is one server's registry.
type Metrics struct {
	registry                   *prometheus.Registry
	open                       *openFindings
	scans, opened              *prometheus.CounterVec
	openedVulnerabilities      *prometheus.CounterVec
	workloads, reported        prometheus.Gauge
	duration                   prometheus.Histogram
	lastSuccess, gaps, objects prometheus.Gauge
	notRun, excluded           prometheus.Gauge
}

// New registers every series, so that each exists before its first change.
func New() *Metrics {
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help, label string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		open:     &openFindings{desc: prometheus.NewDesc("assay_findings", "Open findings that are not excepted.", []string{"policy", "severity"}, nil)},
		scans:    counter("assay_scans_total", "Scans by this process.", "status"),
		opened:   counter("assay_findings_opened_total", "Findings that this process saw open without an exception, apart from vulnerabilities.", "severity"),

		openedVulnerabilities: counter("assay_vulnerabilities_opened_total", "Vulnerabilities that this process saw open without an exception.", "severity"),
		workloads:             gauge("assay_vulnerability_workloads", "Workloads that should have a vulnerability report."),
		reported:              gauge("assay_vulnerability_workloads_reported", "Workloads whose images all have a current vulnerability report."),

		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "assay_scan_duration_seconds", Help: "Time from the tick to the commit.", Buckets: prometheus.ExponentialBuckets(0.01, 2.5, 13),
		}),
		lastSuccess: gauge("assay_last_success_timestamp_seconds", "When a scan of the cluster was last recorded, complete or partial."),
		gaps:        gauge("assay_scan_gaps", "Gaps in the last scan."),
		notRun:      gauge("assay_policies_not_run", "Policies that the last scan listed and could not run."),
		excluded:    gauge("assay_resources_excluded", "Resources that a policy matches, and that the last scan was told not to read."),
		objects:     gauge("assay_objects", "Objects that the last scan by this process read."),
	}
	for _, status := range []finding.Status{finding.Complete, finding.Partial, finding.Failed} {
		m.scans.WithLabelValues(string(status))
	}
	for _, severity := range finding.Severities() {
		m.opened.WithLabelValues(string(severity))
		m.openedVulnerabilities.WithLabelValues(string(severity))
	}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Scanning adds the series of a server that scans. One that only serves pages leaves them out, so
// that alerts do not take it for a scanner that never succeeds.
func (m *Metrics) Scanning() {
	m.registry.MustRegister(m.open, m.scans, m.opened, m.duration, m.lastSuccess, m.gaps, m.notRun, m.excluded, m.objects,
		m.openedVulnerabilities, m.workloads, m.reported)
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Recorded notes a scan that this process committed.
func (m *Metrics) Recorded(result *finding.Result, receipt store.Receipt, took time.Duration) {
	covered := coverage.OfResult(result)
	last := store.LastScan{StartedAt: time.Now(), Gaps: len(covered.Gaps), PoliciesNotRun: covered.PoliciesNotRun, Excluded: covered.Excluded}
	if receipt.Stock != nil {
		last.Stock = receipt.Stock()
	}
	if reported := covered.Reported; reported != nil {
		last.Workloads = reported.Workloads
		last.Reported = reported.Current
	}
	m.Follow(last)
	for severity, count := range receipt.FreshVulnerabilities {
		m.openedVulnerabilities.WithLabelValues(string(severity)).Add(float64(count))
	}
	for severity, count := range receipt.Fresh {
		m.opened.WithLabelValues(string(severity)).Add(float64(count))
	}
	m.duration.Observe(took.Seconds())
	m.objects.Set(float64(result.Objects))
	m.scans.WithLabelValues(string(result.Status)).Inc()
}

// Follow takes over the cluster's last scan, whichever replica recorded it, so that all report alike.
func (m *Metrics) Follow(last store.LastScan) {
	if last.Stock != nil {
		m.open.stock.Store(&last.Stock)
	}
	m.lastSuccess.Set(float64(last.StartedAt.UnixMilli()) / 1000)
	m.workloads.Set(float64(last.Workloads))
	m.reported.Set(float64(last.Reported))
	m.gaps.Set(float64(last.Gaps))
	m.notRun.Set(float64(last.PoliciesNotRun))
	m.excluded.Set(float64(len(last.Excluded)))
}

// Failed notes a scan that gave no result.
func (m *Metrics) Failed() { m.scans.WithLabelValues(string(finding.Failed)).Inc() }

// WatchOutbox adds the outbox's series, measured at each scrape.
func (m *Metrics) WatchOutbox(measure func(context.Context) (store.Backlog, error)) {
	m.registry.MustRegister(&outbox{
		measure: measure,
		pending: prometheus.NewDesc("assay_outbox_pending", "Notifications that wait to be delivered.", nil, nil),
		age:     prometheus.NewDesc("assay_outbox_oldest_age_seconds", "How long the oldest notification has waited.", nil, nil),
	})
}

type series struct {
	policy   string
	severity finding.Severity
}

// seriesAt counts what has no exception at a moment. It puts all namespaced policies together: their
// names hold a namespace's, and tenants can make any number of them. So can they of those in policy reports.
func seriesAt(stock store.Stock, now time.Time) map[series]int {
	kinds := map[string][]string{}
	for key := range stock {
		kinds[key.Policy] = finding.Union(kinds[key.Policy], []string{key.PolicyKind})
	}
	counts := map[series]int{}
	for key, count := range stock {
		label := key.Policy
		switch {
		case key.PolicyKind == finding.PolicyReportKind:
			label = "(policy-reports)"
		case strings.Contains(label, "/"):
			label = "(namespaced)"
		case len(kinds[label]) > 1:
			label = finding.QualifiedName(key.PolicyKind, label)
		}
		if !key.ExceptedUntil.After(now) {
			counts[series{label, key.Severity}] += count
		}
	}
	return counts
}

// openFindings swaps all its series at once, so that a scrape never sees half of a scan.
type openFindings struct {
	desc  *prometheus.Desc
	stock atomic.Pointer[store.Stock]
}

func (o *openFindings) Describe(to chan<- *prometheus.Desc) { to <- o.desc }

func (o *openFindings) Collect(to chan<- prometheus.Metric) {
	if stock := o.stock.Load(); stock != nil {
		for s, count := range seriesAt(*stock, time.Now()) {
			to <- prometheus.MustNewConstMetric(o.desc, prometheus.GaugeValue, float64(count), strings.ToValidUTF8(s.policy, "?"), string(s.severity))
		}
	}
}

type outbox struct {
	measure      func(context.Context) (store.Backlog, error)
	pending, age *prometheus.Desc
}

func (o *outbox) Describe(to chan<- *prometheus.Desc) {
	to <- o.pending
	to <- o.age
}

// Collect gives nothing while the database is out of reach: zero would read as an empty outbox.
func (o *outbox) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if backlog, err := o.measure(ctx); err == nil {
		to <- prometheus.MustNewConstMetric(o.pending, prometheus.GaugeValue, float64(backlog.Depth))
		to <- prometheus.MustNewConstMetric(o.age, prometheus.GaugeValue, backlog.Age.Seconds())
	}
}
