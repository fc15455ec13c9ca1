package intake

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeassay/assay/internal/testing/reports"
	"github.com/kubeassay/assay/scanner/finding"
)

func FuzzVulnerabilityReport(f *testing.F) {
	sample := reports.Trivy{Namespace: "a", Owner: metav1.OwnerReference{Kind: "Pod", Name: "p", UID: "u"}, Container: "c", Repository: "app", ScannedAt: time.Unix(1e9, 0)}
	for _, link := range []string{"https://example.com/a", "javascript:alert(1)", "HTTP://user:password@example.com", "//example.com"} {
		sample.Vulnerabilities = append(sample.Vulnerabilities, reports.Vulnerability{ID: "CVE-" + link, Severity: "HIGH", Title: "two\nlines", Link: link})
		f.Add([]byte(sample.String()))
	}
	f.Add([]byte(`{"report": {"vulnerabilities": [null, 1]}}`))
	f.Fuzz(func(t *testing.T, object []byte) {
		_, summary := imageSummarizer{finding.High}.Summarize(object)
		r := summary.(*imageReport)
		if r.problem == "" && (r.name == "" || r.image.repository == "" || r.expires.IsZero()) {
			t.Errorf("%+v could clear a finding", r)
		}
		for _, handle := range r.taken {
			v := handle.Value()
			isWeb := strings.HasPrefix(v.Link, "https://") || strings.HasPrefix(v.Link, "http://")
			if !r.takes(v.id) || v.id == "" || !v.severity.AtLeast(finding.High) || v.Link != "" && !isWeb || len(v.title) > longestName || strings.Contains(v.title, "\n") {
				t.Errorf("it took in %+v", v)
			}
		}
	})
}

func FuzzPolicyReport(f *testing.F) {
	f.Add([]byte(`{"scope": {"kind": "Pod", "name": "p"}, "results": [{"source": "a:b", "policy": "p", "result": "fail", "severity": "odd"}]}`))
	f.Add([]byte(`{"source": "assay", "results": [{"policy": "p", "status": "warn", "resources": [{}, {"kind": "Node"}]}, {"source": "x", "result": "?"}]}`))
	f.Add([]byte(`{"results": {}}`))
	f.Fuzz(func(t *testing.T, object []byte) {
		_, summary := resultSummarizer{}.Summarize(object)
		for _, s := range summary.(*policyReport).subjects {
			for _, given := range s.results {
				c := given.check.Value()
				if source, name, _ := strings.Cut(c.name(), ":"); source != c.source || name != c.policy || source == ownSource || c.rule == "" {
					t.Errorf("%+v has the name %q", c, c.name())
				}
				if given.outcome.isFinding() && (given.wording.Value().severity.Rank() == 0 || len(given.wording.Value().message) > longestMessage) {
					t.Errorf("it took in %+v", given.wording.Value())
				}
			}
		}
	})
}

// The parts are those that Trivy Operator writes for each reference.
func TestParseImage(t *testing.T) {
	for reference, want := range map[string]image{
		"nginx":                        {"index.docker.io/library/nginx", "latest", ""},
		"docker.io/nginx:1":            {"index.docker.io/library/nginx", "1", ""},
		"bitnami/redis:7":              {"index.docker.io/bitnami/redis", "7", ""},
		"localhost:5000/app":           {"localhost:5000/app", "latest", ""},
		"example.com/a/b:1@sha256:abc": {"example.com/a/b", "1", "sha256:abc"},
		"example.com/a@sha256:abc":     {"example.com/a", "", "sha256:abc"},
	} {
		if got := parseImage(reference); got != want {
			t.Errorf("%s gives %+v", reference, got)
		}
	}
}

func FuzzParseImage(f *testing.F) {
	for _, reference := range []string{"nginx", "localhost/a:1", "example.com:1/a:2@sha256:abc", ":@/"} {
		f.Add(reference)
	}
	f.Fuzz(func(t *testing.T, reference string) {
		parsed := parseImage(reference)
		if slices.Contains([]string{parsed.tag, parsed.repository}, "") {
			return
		}
		if again := parseImage(parsed.repository + ":" + parsed.tag + "@" + parsed.digest); again != parsed {
			t.Errorf("%q gives %+v, and written out in full %+v", reference, parsed, again)
		}
	})
}
