package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"time"

	"github.com/kubeassay/assay/scanner/finding"
)

// writeJSON writes an indented head and then a finding a line, which suits both grep and diff.
func writeJSON(out *bufio.Writer, r *Report, _ Options) error {
	var head bytes.Buffer
	encoder := json.NewEncoder(&head)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r.jsonHead()); err != nil {
		return err
	}
	_, _ = out.Write(bytes.TrimSuffix(head.Bytes(), []byte("\n}\n")))
	_, _ = out.WriteString(",\n  \"findings\": [")
	list := newJSONList(out)
	var current Entry // Encoding through one pointer saves a copy on the heap for each finding.
	if err := r.each(func(e Entry) error { current = e; return list.add(&current) }); err != nil {
		return err
	}
	_, err := out.WriteString("\n  ]\n}\n")
	return err
}

func (r *Report) jsonHead() any {
	if r.scan != nil {
		return struct {
			*finding.Result
			// This hides the result's own findings.
			Findings []Entry `json:"findings,omitempty"`
		}{Result: r.scan}
	}
	return struct {
		At       time.Time      `json:"at"`
		Status   finding.Status `json:"status"`
		Clusters []Cluster      `json:"clusters"`
		Gaps     []gap          `json:"gaps"`
	}{r.at.UTC(), r.status(), append([]Cluster{}, r.clusters...), r.gaps()}
}

// jsonList writes the items of a JSON array, one a line. Its user writes the brackets.
type jsonList struct {
	out       *bufio.Writer
	item      bytes.Buffer
	encoder   *json.Encoder
	separator string
}

func newJSONList(out *bufio.Writer) *jsonList {
	list := &jsonList{out: out, separator: "\n    "}
	list.encoder = json.NewEncoder(&list.item)
	list.encoder.SetEscapeHTML(false)
	return list
}

func (l *jsonList) add(item any) error {
	l.item.Reset()
	l.item.WriteString(l.separator)
	l.separator = ",\n    "
	if err := l.encoder.Encode(item); err != nil {
		return err
	}
	_, err := l.out.Write(l.item.Bytes()[:l.item.Len()-1])
	return err
}
