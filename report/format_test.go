package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

func TestNoFormatShowsAPartialScanAsClean(t *testing.T) {
	empty := sampleResult()
	empty.Findings = nil
	cluster := coverage.Scan{Cluster: "prod-eu", ScannedAt: noon(), Health: coverage.Complete, Policies: []finding.Policy{{State: finding.Evaluated}}}
	gap, failed, stale := cluster, cluster, cluster
	gap.Health, gap.Gaps = coverage.Partial, empty.Gaps
	failed.Health, failed.Error = coverage.Failing, "connection refused"
	stale.Health = coverage.Silent
	for want, r := range map[string]*Report{
		"list is forbidden":      FromScan(empty, nil),
		"for this account":       stored(empty, nil, cluster, gap),
		"connection refused":     stored(empty, nil, failed),
		"the scanner is running": stored(empty, nil, stale),
		"none is on record":      stored(empty, nil),
		"on record for this":     stored(empty, nil, coverage.Scan{Cluster: "new", Health: coverage.Unscanned}),
	} {
		for _, name := range FormatNames() {
			if text := render(t, name, r, Options{Width: 120}); !r.coverage.Partial() || !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, text)
			}
		}
	}
	if stored(empty, nil, cluster).coverage.Partial() {
		t.Error("a complete scan reads as partial")
	}
}

func TestEveryFormatReportsABrokenSourceOrDestination(t *testing.T) {
	failure := errors.New("connection lost")
	closed, err := os.Create(filepath.Join(t.TempDir(), "closed"))
	if err != nil || closed.Close() != nil {
		t.Fatal(err)
	}
	for _, format := range Formats() {
		var out bytes.Buffer
		if err := format.Write(&out, stored(manyFindings(1000), failure), Options{}); !errors.Is(err, failure) {
			t.Errorf("%s: error = %v", format.Name, err)
		}
		if looksWhole := json.Valid(out.Bytes()) || format.Name == "csv" && !strings.Contains(out.String(), "cut it short"); looksWhole {
			t.Errorf("%s: a short report looks whole", format.Name)
		}
		if format.Write(closed, FromScan(sampleResult(), nil), Options{}) == nil {
			t.Errorf("%s: a failed write went unreported", format.Name)
		}
	}
}

func TestJSONHoldsTheWholeResult(t *testing.T) {
	var got finding.Result
	if err := json.Unmarshal([]byte(render(t, "json", FromScan(sampleResult(), nil), Options{})), &got); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(&got, sampleResult()) {
		t.Errorf("read back %+v", got)
	}
	text := render(t, "json", stored(sampleResult(), nil), Options{})
	if !strings.Contains(text, `"cluster":"prod-eu","openedAt":"2026-12-24T12:00:00Z"`) || strings.Contains(text, "null") {
		t.Error(text)
	}
}

// Whatever a cluster calls its objects, each format stays well-formed and the text stays text.
func TestClusterTextStaysText(t *testing.T) {
	pieces := []string{"=1+1", "@team", "-2", "+x", ";", ",", " ", "\t", "\n", "\r", "\x00", "\x1b[2J", "\u009b", "\u202e", "\xff", `"`, "`", "``", "|", "<script>", "</td>", "]]>", "&", "[a](http://example.test)", "{0}", "名", "a"}
	formula := regexp.MustCompile(`(^|;)[\s"]*[=+@-]`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "text"), "")
		result := sampleResult()
		result.Cluster, result.Gaps[0], result.Warnings[0], result.Policies[1].Reason = text, finding.Gap{Subject: text, Reason: text}, text, text
		for _, f := range result.Findings {
			f.Policy, f.Message, f.Team, f.Remediation, f.Resource.Name, f.Location = text, text, text, text, text, &finding.Location{File: text, Line: 1}
		}
		result.Findings[0].Exception = &finding.Exception{Name: text, Reason: text, Owner: text}
		for _, format := range Formats() {
			var buffer bytes.Buffer
			if err := format.Write(&buffer, FromScan(result, nil), Options{}); err != nil {
				t.Fatal(err)
			}
			out := buffer.String()
			sound := utf8.ValidString(out) && !strings.ContainsAny(out, "\x00\x1b\r\u009b\u202e")
			switch format.Name {
			case "json", "sarif", "openreports":
				sound = sound && json.Valid(buffer.Bytes())
			case "junit":
				sound = sound && xml.Unmarshal(buffer.Bytes(), new(struct{})) == nil
			case "html":
				sound = sound && !strings.Contains(out, "<script") && strings.Count(out, "<td") == strings.Count(out, "</td>")
			case "markdown":
				sound = sound && !strings.ContainsAny(strings.NewReplacer("<details><summary>", "", "</summary>", "", "</details>", "").Replace(outsideCodeSpans(out)), "<@[&|")
			case "csv":
				rows, err := csv.NewReader(&buffer).ReadAll()
				sound = sound && err == nil && len(rows) == 6
				for _, row := range rows {
					sound = sound && !formula.MatchString(strings.Join(row, ";"))
				}
			}
			if !sound {
				t.Fatalf("%s:\n%s", format.Name, out)
			}
		}
	})
}

// outsideCodeSpans drops what lies between two runs of backticks of equal length on a line.
func outsideCodeSpans(markdown string) string {
	var outside strings.Builder
	fence := ""
	for _, token := range regexp.MustCompile("`+|\n|[^`\n]+").FindAllString(markdown, -1) {
		switch {
		case token == fence || token == "\n":
			fence = ""
		case fence == "" && token[0] == '`':
			fence = token
		case fence == "":
			outside.WriteString(token)
		}
	}
	return outside.String()
}

func TestMarkdownFitsAComment(t *testing.T) {
	result := manyFindings(3000)
	long := strings.Repeat("a.b ", 500)
	for i, f := range result.Findings {
		f.Rule, f.Message = f.Resource.Name, long
		if i%2 == 0 {
			f.Exception = &finding.Exception{Name: f.Rule, Reason: long}
		}
		result.Gaps, result.Warnings = append(result.Gaps, finding.Gap{Subject: f.Rule, Reason: long}), append(result.Warnings, long)
	}
	text := render(t, "markdown", FromScan(result, nil), Options{})
	if len(text) > 65536 || !strings.Contains(text, "1,500 findings") || !strings.Contains(text, "3,001 gaps") || strings.Count(text, "does not fit") != 4 {
		t.Errorf("%d bytes:\n%s", len(text), text)
	}
}

func TestSARIFLocatesAndSuppresses(t *testing.T) {
	result := sampleResult()
	inside, _ := filepath.Abs("charts/web.yaml")
	result.Findings[2].Location = &finding.Location{File: inside, Line: 7}
	result.Findings[3].Location = &finding.Location{File: document.Stdin, Line: 7}
	result.Findings[1].Controls = []string{"security", "CIS-1", "CIS-1"}
	var log struct {
		Runs []struct {
			sarifRun
			Results []sarifResult
		}
	}
	if err := json.Unmarshal([]byte(render(t, "sarif", FromScan(result, nil), Options{})), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	var uris []string
	for i, r := range run.Results {
		uris = append(uris, r.Locations[0].Physical.Artifact.URI)
		if run.Tool.Driver.Rules[r.RuleIndex].ID != r.RuleID || len(r.Fingerprints.Own) != 32 || (len(r.Suppressions) == 1) != (i == 4) {
			t.Errorf("result %d: %+v", i, r)
		}
		if inFile := strings.HasSuffix(uris[i], ".yaml"); inFile != (r.Fingerprints.Line == "") {
			t.Errorf("the result in %s has the line hash %q", uris[i], r.Fingerprints.Line)
		}
	}
	if tags := run.Tool.Driver.Rules[run.Results[1].RuleIndex].Properties.Tags; !reflect.DeepEqual(tags, []string{"security", "CIS-1"}) {
		t.Errorf("tags = %q", tags)
	}
	want := []string{"prod-eu/Gap/cronjobs.batch", "deploy/shop%20cart.yaml", "charts/web.yaml", "prod-eu/shop/Deployment/web", "prod-eu/shop/Deployment/agent"}
	if !reflect.DeepEqual(uris, want) || run.Invocations[0].Successful {
		t.Errorf("locations = %q, successful = %v", uris, run.Invocations[0].Successful)
	}
}

func TestJUnitTotalsMatchItsCases(t *testing.T) {
	text := render(t, "junit", FromScan(sampleResult(), nil), Options{})
	if !strings.Contains(text, `<testsuites name="assay" tests="5" failures="2" errors="2">`) ||
		strings.Count(text, "<failure ") != 2 || strings.Count(text, "<error ") != 2 || strings.Count(text, "<skipped ") != 1 {
		t.Error(text)
	}
}

func TestOpenReportsAreSmallEnoughToApply(t *testing.T) {
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal([]byte(render(t, "openreports", FromScan(manyFindings(3000), nil), Options{})), &list); err != nil {
		t.Fatal(err)
	}
	failed, names := 0, map[string]bool{}
	for _, raw := range list.Items {
		var item openReport
		if err := json.Unmarshal(raw, &item); err != nil || len(raw) > 250<<10 {
			t.Fatalf("%d bytes, %v", len(raw), err)
		}
		failed += item.Summary["fail"]
		names[item.Metadata.Namespace+"/"+item.Metadata.Name] = true
	}
	if failed != 3000 || len(names) != len(list.Items) {
		t.Errorf("%d failures in %d reports with %d names", failed, len(list.Items), len(names))
	}
}

func BenchmarkFormats(b *testing.B) {
	r := FromScan(manyFindings(500_000), nil)
	for _, format := range Formats() {
		b.Run(format.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := format.Write(io.Discard, r, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
