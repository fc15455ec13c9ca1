package report

import (
	"bytes"
	"iter"
	"reflect"
	"slices"

	"github.com/kubeassay/assay/scanner/finding"
)

// packedEntries holds sorted entries in a fifth of their size, and with few pointers for the garbage
// collector to follow. A fleet's preview has to hold all of its findings before it can write the first.
type packedEntries struct {
	rows []packedRow
	// texts has the fingerprints and the messages, end to end.
	texts string
	// objects has what the findings on one object have in common, and rests all the other fields,
	// which the findings of one rule mostly share.
	objects []packedObject
	rests   []Entry
}

type packedRow struct {
	object, rest, pods   int
	fingerprint, message stretch
}

// stretch is a part of packedEntries.texts.
type stretch struct{ start, end int }

type packedObject struct {
	resource finding.Resource
	team     string
	origin   finding.Origin
	risk     finding.Risk
}

func pack(sorted []Entry) *packedEntries {
	p := &packedEntries{rows: make([]packedRow, len(sorted))}
	var texts bytes.Buffer
	write := func(text string) stretch {
		texts.WriteString(text)
		return stretch{texts.Len() - len(text), texts.Len()}
	}
	numbers := map[packedObject]int{}
	rest := &Entry{}
	restOfFinding := &finding.Finding{}
	for i, e := range sorted {
		object := packedObject{e.Resource, e.Team, e.Origin, e.Risk}
		number, known := numbers[object]
		if !known {
			number = len(p.objects)
			numbers[object] = number
			p.objects = append(p.objects, object)
		}
		*rest = e
		*restOfFinding = *e.Finding
		rest.Finding = restOfFinding
		fill(rest.Finding, packedObject{}, "", "", 0)
		if len(p.rests) == 0 || !reflect.DeepEqual(rest, &p.rests[len(p.rests)-1]) {
			rest.Finding = new(*restOfFinding)
			p.rests = append(p.rests, *rest)
		}
		row := packedRow{object: number, rest: len(p.rests) - 1, pods: e.Pods, fingerprint: write(e.Fingerprint)}
		if i > 0 && e.Message == sorted[i-1].Message {
			row.message = p.rows[i-1].message
		} else {
			row.message = write(e.Message)
		}
		p.rows[i] = row
	}
	p.texts = texts.String()
	return p
}

func fill(f *finding.Finding, object packedObject, fingerprint, message string, pods int) {
	f.Resource = object.resource
	f.Team = object.team
	f.Origin = object.origin
	f.Risk = object.risk
	f.Fingerprint = fingerprint
	f.Message = message
	f.Pods = pods
}

// entry returns a new copy of an entry.
func (p *packedEntries) entry(i int) Entry {
	row := p.rows[i]
	e := p.rests[row.rest]
	e.Finding = new(*e.Finding)
	fill(e.Finding, p.objects[row.object], p.text(row.fingerprint), p.text(row.message), row.pods)
	return e
}

func (p *packedEntries) text(s stretch) string { return p.texts[s.start:s.end] }

func compareEntries(a, b Entry) int { return finding.Compare(a.Finding, b.Finding) }

// merged gives the entries of several sorted lists in order.
func merged(lists []*packedEntries) iter.Seq[Entry] {
	type head struct {
		Entry
		list     *packedEntries
		position int
	}
	lastFirst := func(a, b *head) int { return compareEntries(b.Entry, a.Entry) }
	return func(yield func(Entry) bool) {
		var heads []*head
		enqueue := func(h *head) {
			if h.position < len(h.list.rows) {
				h.Entry = h.list.entry(h.position)
				place, _ := slices.BinarySearchFunc(heads, h, lastFirst)
				heads = slices.Insert(heads, place, h)
			}
		}
		for _, list := range lists {
			enqueue(&head{list: list})
		}
		for len(heads) > 0 {
			next := heads[len(heads)-1]
			heads = heads[:len(heads)-1]
			if !yield(next.Entry) {
				return
			}
			next.position++
			enqueue(next)
		}
	}
}
