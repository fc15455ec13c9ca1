package clusterpolicy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

func (a *analysis) template(t *template, b *binding) *fields.Shape {
	if t.text != nil {
		return a.text(t.text, b)
	}
	for _, key := range t.keys {
		a.text(key, b).Whole()
	}
	var elements *fields.Shape
	for _, element := range t.elements {
		elements = elements.Or(a.template(element, b))
	}
	return fields.CollectionOf(elements)
}

func (a *analysis) text(t *text, b *binding) *fields.Shape {
	if q := t.alone(); q != nil {
		return a.ask(q, b)
	}
	a.embed(t, b)
	return nil
}

func (a *analysis) embed(t *text, b *binding) {
	for _, q := range t.variables {
		a.ask(q, b).Whole()
		a.embeds = a.embeds || !q.shallow
	}
}

var wordPattern = regexp.MustCompile(`\.?\w+(\.\w+)?`)

// ask is for a query on the variables.
func (a *analysis) ask(q *query, b *binding) *fields.Shape {
	if q.compiled != nil {
		a.calls(q.compiled.Calls)
		reader := a.reader()
		reader.Variable = func(name string) *fields.Shape { return a.variable(name, b) }
		reader.All = func() {
			a.computesQueries = true
			for each := b; each != nil; each = each.outer {
				a.variable(each.name, b).Whole()
			}
		}
		return reader.Read(q.compiled)
	}
	// The words that are written out show which entries it uses, and which parts of the request.
	a.computesQueries = true
	for _, word := range a.wordsOf(q, b) {
		if name, field, _ := strings.Cut(word, "."); name == "request" {
			a.useRequest().Field(cmp.Or(field, "object"))
		} else if name != "" {
			a.variable(name, b).Whole()
		}
	}
	return nil
}

// apply is for a query on a value.
func (a *analysis) apply(q *query, value *fields.Shape, b *binding) *fields.Shape {
	if q.compiled == nil {
		a.wordsOf(q, b)
		value.Whole()
		return nil
	}
	a.calls(q.compiled.Calls)
	return a.reader().ReadOf(q.compiled, value)
}

func (a *analysis) wordsOf(q *query, b *binding) []string {
	a.readsMore = true
	a.embed(q.computed, b)
	written := strings.Join(q.computed.literals, " ")
	a.calls(slices.DeleteFunc(outsideFunctions(), func(name string) bool { return !strings.Contains(written, name+"(") }))
	return wordPattern.FindAllString(written, -1)
}

func (a *analysis) reader() *jmes.Reader {
	return &jmes.Reader{FlatLists: a.typ != nil && a.typ.IsWorkload()}
}

func (a *analysis) calls(names []string) {
	for _, name := range names {
		a.readsMore = a.readsMore || strings.HasPrefix(name, "time_")
		if reason := whyOutside(name); reason != "" {
			a.readsMore = true
			a.forbid(obstacle{"it calls " + name + ", " + reason, true})
		}
	}
}

func (a *analysis) variable(name string, b *binding) *fields.Shape {
	for ; b != nil; b = b.outer {
		if b.name != name {
			continue
		}
		if pending := b.entry; pending != nil {
			b.entry = nil
			b.shape = a.entry(pending, b.outer)
		}
		return b.shape
	}
	if name == "request" {
		return fields.ShapeOf(a.useRequest())
	}
	a.readsMore = true
	switch name {
	case "images":
		markImages(a.useObject(), a.typ)
	case "serviceAccountName", "serviceAccountNamespace":
		a.forbid(obstacle{reason: "it reads the " + name + " of the requesting user, and a stored object has none"})
	}
	return nil
}

func (a *analysis) entry(given *entry, b *binding) *fields.Shape {
	switch {
	case given.outside != "":
		a.forbid(obstacle{"its context entry " + given.name + " " + given.outside, true})
	case given.configMap != nil:
		a.readsConfigMap = true
		a.text(given.configMap.name, b).Or(a.text(given.configMap.namespace, b)).Whole()
		a.addresses = append(a.addresses, address{resource: configMaps(), namespace: outline(given.configMap.namespace)})
		return fields.ShapeOf(a.lookedUp)
	case given.apiCall != nil:
		return a.answerOf(given.apiCall, b)
	default:
		return a.valueOf(given.variable, b)
	}
	return nil
}

func (a *analysis) answerOf(call *apiCall, b *binding) *fields.Shape {
	a.embed(call.url, b)
	a.addresses = append(a.addresses, call.planned)
	answer := fields.ShapeOf(a.lookedUp)
	if call.planned.name == "" {
		answer = fields.ShapeOf(a.lists)
	}
	if strings.Contains(call.planned.parameters, "fieldSelector") {
		answer.Whole()
	}
	if call.path == nil {
		return answer
	}
	return a.apply(call.path, answer, b)
}

func (a *analysis) valueOf(v *variable, b *binding) *fields.Shape {
	var fallback *fields.Shape
	if v.fallback != nil {
		fallback = a.template(v.fallback, b)
	}
	switch {
	case v.value == nil:
		return a.ask(v.path, b).Or(fallback)
	case v.path == nil:
		return a.template(v.value, b)
	}
	return a.apply(v.path, a.template(v.value, b), b).Or(fallback)
}
