package report

import (
	"bufio"
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/finding"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// GitHub refuses a rule with more tags, or a longer description.
const (
	sarifTags        = 20
	sarifDescription = 1000
)

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
	Configuration    struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags             []string `json:"tags"`
		SecuritySeverity string   `json:"security-severity,omitempty"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID       string           `json:"ruleId"`
	RuleIndex    int              `json:"ruleIndex"`
	Level        string           `json:"level"`
	Message      sarifText        `json:"message"`
	Locations    [1]sarifLocation `json:"locations"`
	Fingerprints struct {
		Own string `json:"assay/v1"`
		// Line is the only fingerprint that GitHub reads. Its upload action makes one from the text of a result's file, and warns
		// of any other value, so only a result without a file has it.
		Line string `json:"primaryLocationLineHash,omitempty"`
	} `json:"partialFingerprints"`
	Suppressions  []sarifSuppression `json:"suppressions"`
	BaselineState string             `json:"baselineState,omitempty"`
	Properties    struct {
		Severity finding.Severity `json:"severity"`
		Cluster  string           `json:"cluster,omitempty"`
		Team     string           `json:"team,omitempty"`
		OpenedAt string           `json:"openedAt,omitempty"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifSuppression struct {
	Kind          string `json:"kind"`
	Status        string `json:"status"`
	Justification string `json:"justification"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications"`
}

// sarifRun is a run without its results. It is written after them, when all rules are known.
type sarifRun struct {
	Tool struct {
		Driver struct {
			Name           string      `json:"name"`
			Version        string      `json:"version,omitempty"`
			InformationURI string      `json:"informationUri"`
			Rules          []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations [1]sarifInvocation `json:"invocations"`
}

type sarifWriter struct {
	report  *Report
	results *jsonList
	workDir string
	escaper *strings.Replacer
	rules   []sarifRule
	indexes map[string]int
}

func writeSARIF(out *bufio.Writer, r *Report, options Options) error {
	workDir, _ := os.Getwd() // Without one, absolute paths stay absolute.
	w := &sarifWriter{report: r, results: newJSONList(out), workDir: workDir, rules: []sarifRule{}, indexes: map[string]int{}}
	// In a SARIF message, braces are placeholders and [text](target) is a link.
	w.escaper = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	_, _ = out.WriteString(`{"$schema": "` + sarifSchema + `", "version": "2.1.0", "runs": [{` + "\n  \"results\": [")

	invocation := sarifInvocation{Successful: !r.coverage.Partial()}
	for _, g := range r.coverage.Gaps {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"error", w.message("Not checked: " + g.String())})
		// Most viewers show no notifications, so a gap is a result too.
		if err := w.add(gapEntry(g)); err != nil {
			return err
		}
	}
	for _, note := range r.notes() {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"note", w.message(note)})
	}
	if err := w.addFindings(); err != nil {
		return err
	}

	run := sarifRun{Invocations: [1]sarifInvocation{invocation}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.InformationURI, driver.Rules = "assay", options.Version, "https://github.com/kubeassay/assay", w.rules
	tail, err := JSONMembers(run)
	if err != nil {
		return err
	}
	_, err = out.WriteString("\n  ]," + tail + "\n}]}\n")
	return err
}

// addFindings keeps the order, which is worst first, but puts excepted findings last: GitHub keeps only 5,000 results.
func (w *sarifWriter) addFindings() error {
	var excepted []Entry
	err := w.report.each(func(e Entry) error {
		if e.Exception == nil {
			return w.add(e)
		}
		excepted = append(excepted, e)
		return nil
	})
	if err != nil {
		return err
	}
	for _, e := range excepted {
		if err := w.add(e); err != nil {
			return err
		}
	}
	return nil
}

func (w *sarifWriter) add(e Entry) error {
	level, _ := sarifLevel(e.Severity)
	result := &sarifResult{RuleID: w.report.ruleID(e.Finding), Level: level, Suppressions: []sarifSuppression{}}
	result.RuleIndex = w.ruleIndex(result.RuleID, e.Finding)
	result.Message = w.message(e.Resource.String() + ": " + Problem(e.Finding))
	result.Fingerprints.Own = e.Fingerprint
	if !hasFile(e) {
		result.Fingerprints.Line = e.Fingerprint
	}
	physical := &result.Locations[0].Physical
	physical.Artifact.URI, physical.Region.StartLine = w.location(e)
	properties := &result.Properties
	properties.Severity, properties.Cluster, properties.Team, properties.OpenedAt = e.Severity, w.report.clusterOf(e), e.Team, Timestamp(e.OpenedAt)
	if e.Exception != nil {
		result.Suppressions = []sarifSuppression{{"external", "accepted", exceptedBy(e.Exception)}}
	}
	switch {
	case e.Baseline == Known:
		result.BaselineState = "unchanged"
	case w.report.baseline != nil:
		result.BaselineState = "new"
	}
	return w.results.add(result)
}

func (w *sarifWriter) message(text string) sarifText {
	return sarifText{w.escaper.Replace(Printable(text))}
}

// ruleIndex finds a rule, and describes it at its first finding, which is its worst.
func (w *sarifWriter) ruleIndex(id string, f *finding.Finding) int {
	if index, found := w.indexes[id]; found {
		return index
	}
	description := cmp.Or(w.report.description(f), id)
	rule := sarifRule{
		ID:               id,
		ShortDescription: w.message(text.Clip(id, sarifDescription)),
		FullDescription:  w.message(text.Clip(description, sarifDescription/2)),
		Help:             w.message(cmp.Or(f.Remediation, description)),
	}
	rule.Configuration.Level, rule.Properties.SecuritySeverity = sarifLevel(f.Severity)
	// SARIF forbids a repeated tag.
	tags := slices.Compact(slices.Sorted(slices.Values(f.Controls)))
	tags = slices.DeleteFunc(tags, func(tag string) bool { return tag == "security" })
	rule.Properties.Tags = append([]string{"security"}, tags[:min(len(tags), sarifTags-1)]...)
	w.indexes[id] = len(w.rules)
	w.rules = append(w.rules, rule)
	return w.indexes[id]
}

func hasFile(e Entry) bool { return e.Location != nil && e.Location.File != "<stdin>" }

// location gives a path relative to the working folder. GitHub refuses a result that has none, so
// an object from a cluster or from standard input gets cluster/namespace/Kind/name.
func (w *sarifWriter) location(e Entry) (uri string, line int) {
	if !hasFile(e) {
		var segments []string
		for _, segment := range [...]string{w.report.clusterOf(e), e.Resource.Namespace, e.Resource.Kind, e.Resource.Name} {
			if segment != "" {
				segments = append(segments, strings.ReplaceAll(url.PathEscape(segment), ":", "%3A"))
			}
		}
		return strings.Join(segments, "/"), 1
	}
	file := filepath.Clean(e.Location.File)
	if inside, err := filepath.Rel(w.workDir, file); err == nil && filepath.IsLocal(inside) {
		file = inside
	}
	target := url.URL{Path: filepath.ToSlash(file)}
	if filepath.IsAbs(file) {
		target.Scheme = "file"
	}
	return target.String(), max(e.Location.Line, 1)
}

// sarifLevel gives a severity's level, and a score in the band that GitHub shows by the same name.
func sarifLevel(severity finding.Severity) (level, score string) {
	switch severity {
	case finding.Critical:
		return "error", "9.5"
	case finding.High:
		return "error", "8.0"
	case finding.Medium:
		return "warning", "5.5"
	case finding.Low:
		return "note", "2.0"
	}
	return "note", ""
}
