package report

import (
	"bufio"
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/kubeassay/assay/scanner/finding"
)

const (
	// openReportBytes keeps a report under the 256 KiB that kubectl apply can put in an annotation.
	openReportBytes = 150 << 10
	// openReportsHeld bounds the findings that wait for their namespace's report to fill.
	openReportsHeld = 50_000
)

type openReport struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string            `json:"name"`
		Namespace   string            `json:"namespace,omitempty"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Source  string         `json:"source"`
	Summary map[string]int `json:"summary"`
	Results []openResult   `json:"results"`
}

type openResult struct {
	Source    string           `json:"source"`
	Policy    string           `json:"policy"`
	Rule      string           `json:"rule,omitempty"`
	Category  string           `json:"category,omitempty"`
	Severity  finding.Severity `json:"severity"`
	Result    string           `json:"result"`
	Scored    bool             `json:"scored"`
	Message   string           `json:"message"`
	Timestamp struct {
		Seconds int64 `json:"seconds"`
		Nanos   int   `json:"nanos"`
	} `json:"timestamp"`
	Resources  []finding.Resource `json:"resources,omitempty"`
	Properties struct {
		Fingerprint string `json:"fingerprint"`
		Cluster     string `json:"cluster,omitempty"`
		Team        string `json:"team,omitempty"`
		OpenedAt    string `json:"openedAt,omitempty"`
		Remediation string `json:"remediation,omitempty"`
		Exception   string `json:"exception,omitempty"`
	} `json:"properties"`
}

// openReportQueue holds the findings of a namespace's next report.
type openReportQueue struct {
	entries        []Entry
	bytes, written int
}

type openReportsWriter struct {
	report *Report
	items  *jsonList
	queues map[string]*openReportQueue
	held   int
}

// writeOpenReports writes a List of openreports.io objects: Reports for each namespace, and
// ClusterReports for cluster-scoped objects and for the gaps.
func writeOpenReports(out *bufio.Writer, r *Report, _ Options) error {
	_, _ = out.WriteString(`{"apiVersion": "v1", "kind": "List", "items": [`)
	// There is always a ClusterReport, so that applying a clean result replaces an earlier one.
	w := &openReportsWriter{report: r, items: newJSONList(out), queues: map[string]*openReportQueue{"": {}}}
	for _, g := range r.coverage.Gaps {
		entry := gapEntry(g)
		entry.Message, entry.Resource = "Not checked: "+g.String(), finding.Resource{}
		if err := w.add(entry); err != nil {
			return err
		}
	}
	if err := r.each(w.add); err != nil {
		return err
	}
	if err := w.flushAll(); err != nil {
		return err
	}
	_, err := out.WriteString("\n]}\n")
	return err
}

func (w *openReportsWriter) add(e Entry) error {
	queue := w.queues[e.Resource.Namespace]
	if queue == nil {
		queue = &openReportQueue{}
		w.queues[e.Resource.Namespace] = queue
	}
	const otherFields = 450
	queue.entries = append(queue.entries, e)
	queue.bytes += otherFields + len(e.Policy) + len(e.Rule) + len(e.Message) + len(e.Remediation) + len(e.Resource.Name)
	if e.Exception != nil {
		queue.bytes += len(exceptedBy(e.Exception))
	}
	if w.held++; w.held >= openReportsHeld {
		return w.flushAll()
	}
	if queue.bytes >= openReportBytes {
		return w.flush(e.Resource.Namespace)
	}
	return nil
}

func (w *openReportsWriter) flushAll() error {
	for _, namespace := range slices.Sorted(maps.Keys(w.queues)) {
		if err := w.flush(namespace); err != nil {
			return err
		}
	}
	return nil
}

func (w *openReportsWriter) flush(namespace string) error {
	queue := w.queues[namespace]
	if len(queue.entries) == 0 && queue.written > 0 {
		return nil
	}
	item := openReport{
		APIVersion: "openreports.io/v1alpha1", Kind: "Report", Source: "assay",
		Summary: map[string]int{"fail": 0, "error": 0, "skip": 0}, Results: make([]openResult, len(queue.entries)),
	}
	if namespace == "" {
		item.Kind = "ClusterReport"
		item.Metadata.Annotations = map[string]string{"kubeassay.io/coverage": Verdict(w.report.coverage)}
	}
	item.Metadata.Name, item.Metadata.Namespace = "assay-"+strconv.Itoa(queue.written+1), namespace
	item.Metadata.Labels = map[string]string{"app.kubernetes.io/managed-by": "assay"}
	for i, e := range queue.entries {
		item.Results[i] = w.result(e)
		item.Summary[item.Results[i].Result]++
	}
	w.held -= len(queue.entries)
	*queue = openReportQueue{written: queue.written + 1}
	return w.items.add(&item)
}

func (w *openReportsWriter) result(e Entry) openResult {
	result := openResult{
		Source: "assay", Policy: e.Policy, Rule: e.RuleName(), Category: e.PolicyKind,
		Severity: e.Severity, Result: string(e.Result), Scored: true, Message: e.Message,
	}
	result.Timestamp.Seconds = cmp.Or(e.OpenedAt, w.report.at).Unix()
	if e.Resource.Kind != "" {
		result.Resources = []finding.Resource{e.Resource}
	}
	p := &result.Properties
	p.Fingerprint, p.Cluster, p.Team, p.OpenedAt, p.Remediation = e.Fingerprint, w.report.clusterOf(e), e.Team, Timestamp(e.OpenedAt), e.Remediation
	if e.Exception != nil {
		result.Result, p.Exception = "skip", exceptedBy(e.Exception)
	}
	return result
}
