package intake

import (
	"cmp"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeassay/assay/scanner/credential"
	"github.com/kubeassay/assay/scanner/finding"
)

// ownSource is the source of the reports that 'assay scan -o openreports' writes.
const ownSource = "assay"

func policyReportKinds() []schema.GroupKind {
	return []schema.GroupKind{
		{Group: "wgpolicyk8s.io", Kind: "PolicyReport"}, {Group: "wgpolicyk8s.io", Kind: "ClusterPolicyReport"},
		{Group: "openreports.io", Kind: "Report"}, {Group: "openreports.io", Kind: "ClusterReport"},
	}
}

// writtenPolicyReport is the part that is used of all four kinds.
type writtenPolicyReport struct {
	envelope
	Source        string                  `json:"source"`
	Scope         *corev1.ObjectReference `json:"scope"`
	Configuration struct {
		Limits struct {
			MaxResults   int      `json:"maxResults"`
			StatusFilter []string `json:"statusFilter"`
		} `json:"limits"`
	} `json:"configuration"`
	Results []writtenResult `json:"results"`
}

type writtenResult struct {
	Source string `json:"source"`
	Policy string `json:"policy"`
	Rule   string `json:"rule"`
	Result string `json:"result"`
	// Status is what v1alpha1 calls the result.
	Status     string                   `json:"status"`
	Severity   string                   `json:"severity"`
	Message    string                   `json:"message"`
	Resources  []corev1.ObjectReference `json:"resources"`
	Properties struct {
		Remediation string `json:"remediation"`
	} `json:"properties"`
}

// policyReport is the summary of a PolicyReport or a Report.
type policyReport struct {
	header
	id       string
	subjects []*subject
}

// subject is an object that a report names, and the results on it.
type subject struct {
	reference
	// isScope is set where the report is about this object alone, and holds all its results.
	isScope bool
	results []result
}

// reference is an object as a report names it. It is empty where a result names none.
type reference struct {
	apiVersion, kind, namespace, name string
	uid                               types.UID
}

// check is one rule of another scanner.
type check struct{ source, policy, rule string }

// name is the policy's name in findings.
func (c check) name() string { return c.source + ":" + c.policy }

type outcome uint8

// The outcomes, in the order in which they outweigh each other.
const (
	skipped outcome = iota
	passed
	errored
	warned
	failed
)

func (o outcome) isFinding() bool { return o >= errored }

type result struct {
	check   unique.Handle[check]
	outcome outcome
	// wording is set only for a finding.
	wording unique.Handle[resultWording]
}

type resultWording struct {
	severity             finding.Severity
	message, remediation string
}

// resultSummarizer reduces PolicyReports and Reports.
type resultSummarizer struct{}

func (resultSummarizer) Summarize(object []byte) (*metav1.ObjectMeta, any) {
	var written writtenPolicyReport
	metadata, h := decode(object, &written, &written.envelope)
	r := &policyReport{header: h, id: identify(h.resource.Kind, h.resource.Name, string(metadata.UID))}
	if h.problem != "" {
		return metadata, r
	}
	limits := written.Configuration.Limits
	holdsAll := len(limits.StatusFilter) == 0 && (limits.MaxResults == 0 || len(written.Results) < limits.MaxResults)
	subjects := map[reference]*subject{}
	for i := range written.Results {
		given := &written.Results[i]
		source := cmp.Or(given.Source, written.Source, written.Metadata.Labels["app.kubernetes.io/managed-by"], "unknown")
		if source == ownSource {
			continue
		}
		taken, problem := resultOf(given, source)
		if problem != "" {
			r.note("result %d %s", i+1, problem)
			continue
		}
		named := given.Resources
		if len(named) == 0 {
			named = []corev1.ObjectReference{*cmp.Or(written.Scope, &corev1.ObjectReference{})}
		}
		for _, one := range named {
			key := referenceOf(&one)
			if subjects[key] == nil {
				subjects[key] = &subject{reference: key, isScope: holdsAll && written.Scope != nil && key == referenceOf(written.Scope)}
				r.subjects = append(r.subjects, subjects[key])
			}
			subjects[key].results = append(subjects[key].results, taken)
		}
	}
	return metadata, r
}

func referenceOf(given *corev1.ObjectReference) reference {
	short := func(text string) string { return clipped(text, longestName) }
	return reference{short(given.APIVersion), short(given.Kind), short(given.Namespace), short(given.Name), types.UID(short(string(given.UID)))}
}

func resultOf(given *writtenResult, source string) (taken result, problem string) {
	var severity finding.Severity
	switch cmp.Or(given.Result, given.Status) {
	case "skip":
		taken.outcome = skipped
	case "pass":
		taken.outcome = passed
	case "error":
		taken.outcome = errored
		severity = finding.Medium
	case "warn":
		taken.outcome = warned
		severity = finding.Low
	case "fail":
		taken.outcome = failed
		severity = finding.Medium
	default:
		return taken, "is none of pass, fail, warn, error and skip"
	}
	if given.Policy == "" || max(len(source), len(given.Policy), len(given.Rule)) > 2*longestName {
		return taken, "names no policy, or has too long a name"
	}
	// With a colon in it, one source's name could spell another's policy. Kubewarden's policies have no rules.
	source = strings.ReplaceAll(source, ":", "%3A")
	taken.check = unique.Make(check{source, given.Policy, cmp.Or(given.Rule, given.Policy)})
	if taken.outcome.isFinding() {
		named, _ := finding.ParseSeverity(given.Severity) // Without one, the outcome decides.
		taken.wording = unique.Make(resultWording{cmp.Or(named, severity), quotable(given.Message), quotable(given.Properties.Remediation)})
	}
	return taken, ""
}

// quotable keeps out the credentials that other scanners repeat, as Falco does with a command line.
func quotable(text string) string {
	if len(credential.InText(clipped(text, 2*longestMessage))) > 0 {
		return "the report's text is withheld, as it holds a credential"
	}
	return clipped(text, longestMessage)
}
