package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubeassay/assay/scanner/finding"
)

func readBaseline(t *testing.T, content string) (*Baseline, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "earlier.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadBaseline(path)
}

func TestBaselineFailsOnlyOnWhatIsNew(t *testing.T) {
	baseline, err := readBaseline(t, render(t, "json", FromScan(sampleResult(), nil), Options{}))
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		change func(findings []*finding.Finding)
		fails  bool
	}{
		"unchanged":               {func([]*finding.Finding) {}, false},
		"reworded":                {func(f []*finding.Finding) { f[1].Message = "other" }, false},
		"another cluster":         {func(f []*finding.Finding) { f[1].Fingerprint = "other" }, false},
		"milder":                  {func(f []*finding.Finding) { f[1].Severity = finding.Low }, false},
		"new but under the floor": {func(f []*finding.Finding) { f[1].Rule, f[1].Severity = "other", finding.Info }, false},
		"another object":          {func(f []*finding.Finding) { f[1].Resource.Name = "other" }, true},
		"worse":                   {func(f []*finding.Finding) { f[2].Severity = finding.High }, true},
		"an error became a fail":  {func(f []*finding.Finding) { f[3].Result = finding.Fail }, true},
		"the exception ended":     {func(f []*finding.Finding) { f[0].Exception = nil }, true},
	} {
		result := sampleResult()
		test.change(result.Findings)
		if got := baseline.Fails(result, finding.Low); got != test.fails {
			t.Errorf("%s: fails = %v", name, got)
		}
	}
	text := render(t, "table", FromScan(sampleResult(), baseline), Options{})
	if !strings.Contains(text, "No new findings in what was checked. 3 known from the baseline.") {
		t.Error(text)
	}
}

func TestBaselineAsWindowsSavesIt(t *testing.T) {
	text := strings.ReplaceAll(render(t, "json", FromScan(sampleResult(), nil), Options{}), "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, content := range []string{text, "\ufeff" + text, wide} {
		if baseline, err := readBaseline(t, content); err != nil || baseline.Fails(sampleResult(), finding.Info) {
			t.Errorf("%q...: %v", content[:8], err)
		}
	}
}

func TestBadBaselineIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "earlier.json:1: unexpected end",
		"{\n\"findings\": [\n<<<<<<< HEAD": "earlier.json:3: invalid character",
		"{\n\"findings\": 3}":              "earlier.json:2: unexpected number",
		`{"runs": []}`:                     "no list of findings",
		`{"findings": [{"id": 1}]}`:        "finding 1 lacks",
	} {
		if _, err := readBaseline(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", content, err)
		}
	}
}
