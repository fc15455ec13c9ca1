package helm

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

// source is a template, or a file of CRDs.
type source struct {
	file   string
	text   []byte
	packed bool
}

// objects reads what the template gave. Like Helm, it lets the last of a repeated key win.
func (s source) objects(output, namespace string, withTests bool) document.Batch {
	var batch document.Batch
	seen := map[string]int{}
	for _, text := range regexp.MustCompile(`(?m)^---`).Split(strings.TrimSpace(output), -1) {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil { // The cause may quote a value.
			batch.Problems = append(batch.Problems, s.problem(errors.New("it is invalid YAML; 'helm template --debug' shows it")))
			continue
		}
		parsed := document.Parse(document.File{Text: encoded})
		for _, problem := range parsed.Problems {
			batch.Problems = append(batch.Problems, s.problem(problem.Err))
		}
		for _, d := range parsed.Documents {
			place := s.placeOf(d.Kind, seen[d.Kind])
			seen[d.Kind]++
			if !withTests && d.IsTestHook() {
				batch.Skipped++
				continue
			}
			d.Location = place.Location
			d.Rendering = &document.Rendering{Namespace: namespace, Source: place, Uneditable: "a Helm chart makes the object; change its values or its template"}
			batch.Documents = append(batch.Documents, d)
		}
	}
	return batch
}

func (s source) problem(err error) document.Problem {
	return document.Problem{Location: finding.Location{File: s.file}, Err: fmt.Errorf("in the template's output: %w", err)}
}

// placeOf assumes that the nth object of a kind in the output comes from the template's nth document of that kind.
func (s source) placeOf(kind string, nth int) document.Place {
	place := document.Place{Location: finding.Location{File: s.file, Line: 1}}
	if s.packed {
		return place
	}
	namesKind := regexp.MustCompile(`(?m)^kind:\s*["']?` + regexp.QuoteMeta(kind) + `\b`)
	start := regexp.MustCompile(`(?m)^(apiVersion|kind):`)
	place.Text = s.text
	for _, span := range document.Spans(s.text) {
		text := s.text[span.Start:span.End]
		if nth >= 0 && namesKind.Match(text) {
			offset := start.FindIndex(text)[0]
			place.Line = span.Line + bytes.Count(text[:offset], []byte("\n"))
			place.Text = text[offset:]
			nth--
		}
	}
	return place
}

// explain points an error of the engine at the first template that it names.
func (a *assembly) explain(err error) error {
	const advice = "if it needs values, give them with --values"
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	parts := regexp.MustCompile(`([^\s(]+?):(\d+)(?::\d+)?(?:\): )?(.*)`).FindStringSubmatch(lines[0])
	if parts == nil || a.sources[parts[1]].file == "" {
		return fmt.Errorf("%s; %s", lines[0], advice)
	}
	template := a.sources[parts[1]]
	at := finding.Location{File: template.file}
	if !template.packed {
		at.Line, _ = strconv.Atoi(parts[2])
	}
	cause := strings.Join(append([]string{parts[3]}, lines[1:]...), " ")
	return document.Problem{Location: at, Err: fmt.Errorf("%s; %s", strings.Join(strings.Fields(cause), " "), advice)}
}
