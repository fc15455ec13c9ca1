package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/priority"
)

// writeJSON writes an indented head and then a finding a line, which suits both grep and diff.
func writeJSON(out *bufio.Writer, r *Report, _ Options) error {
	head, err := JSONMembers(r.jsonHead())
	if err != nil {
		return err
	}
	_, _ = out.WriteString("{" + head + ",\n  \"findings\": [")
	var ranker priority.Ranker
	if err := writeEntries(newJSONList(out), r, &ranker); err != nil {
		return err
	}
	tail, err := JSONMembers(map[string][]priority.Priority{"priorities": ranker.Top(priority.Most)})
	_, _ = out.WriteString("\n  ]," + tail + "\n}\n")
	return err
}

// writeEntries writes one batch while it reads and ranks the next, which takes about as long.
func writeEntries(list *jsonList, r *Report, ranker *priority.Ranker) error {
	const batchSize = 512
	var batch []Entry
	var writing errgroup.Group
	flush := func() error {
		if err := writing.Wait(); err != nil {
			return err
		}
		full := batch
		batch = make([]Entry, 0, len(full))
		writing.Go(func() error {
			for i := range full {
				if err := list.add(&full[i]); err != nil {
					return err
				}
			}
			return nil
		})
		return nil
	}
	err := r.each(func(e Entry) error {
		rank(ranker, e)
		batch = append(batch, e)
		if len(batch) < batchSize {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return cmp.Or(err, writing.Wait())
}

// jsonCluster is how the latest scan of a cluster went.
type jsonCluster struct {
	Name      string         `json:"name"`
	ScannedAt time.Time      `json:"scannedAt,omitzero"`
	Status    finding.Status `json:"status,omitempty"`
	Error     string         `json:"error,omitempty"`
	Stale     bool           `json:"stale,omitempty"`
	// Namespaces lists the only ones that were scanned.
	Namespaces []string `json:"namespaces,omitempty"`
}

func jsonClusterOf(c coverage.Cluster) jsonCluster {
	shown := jsonCluster{Name: c.Cluster, ScannedAt: c.ScannedAt, Error: c.Error, Stale: c.Stale, Namespaces: c.Namespaces}
	switch {
	case c.Health == coverage.Failing:
		shown.ScannedAt = c.FailedAt
		shown.Status = finding.Failed
	case c.Health != coverage.Unscanned:
		shown.Status = coverage.OfGaps(c.Gaps).Status
	}
	return shown
}

func (r *Report) jsonHead() any {
	if r.scan != nil {
		return struct {
			*finding.Result
			PoliciesNotRun int `json:"policiesNotRun"`
			// This hides the result's own findings.
			Findings []Entry `json:"findings,omitempty"`
		}{Result: r.scan, PoliciesNotRun: r.coverage.PoliciesNotRun}
	}
	clusters := []jsonCluster{}
	for _, c := range r.clusters() {
		clusters = append(clusters, jsonClusterOf(c))
	}
	return struct {
		At     time.Time `json:"at"`
		Filter string    `json:"filter,omitempty"`
		coverage.Coverage
		Clusters []jsonCluster `json:"clusters"`
	}{r.at.UTC(), r.Filter, r.coverage, clusters}
}

// WriteJSON writes a value as indented JSON that is safe for a terminal, and a newline.
func WriteJSON(w io.Writer, value any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(EscapeControls(text.Bytes()))
	return err
}

// JSONMembers encodes a struct without its braces, so that a streamed member can join the others.
func JSONMembers(object any) (string, error) {
	var text strings.Builder
	err := WriteJSON(&text, object)
	return strings.TrimSuffix(strings.TrimPrefix(text.String(), "{"), "\n}\n"), err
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
	_, err := l.out.Write(EscapeControls(l.item.Bytes()[:l.item.Len()-1]))
	return err
}

// EscapeControls escapes the control characters that JSON allows in strings but a terminal obeys.
// In UTF-8 each starts with one of three bytes, which most findings do not hold.
func EscapeControls(encoded []byte) []byte {
	if bytes.IndexByte(encoded, 0xc2) < 0 && bytes.IndexByte(encoded, 0xd8) < 0 && bytes.IndexByte(encoded, 0xe2) < 0 {
		return encoded
	}
	var safe []byte
	for _, r := range string(encoded) {
		if r >= utf8.RuneSelf && unprintable(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
