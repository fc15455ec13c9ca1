package clusterpolicy

import (
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// analysis walks a rule as an evaluation would, and notes what it may read of a stored object.
type analysis struct {
	// typ is that of the object, or nil for any.
	typ *snapshot.Type
	// requests has what is read of that variable, which holds the object, at each use. In one tree, a
	// large rule would reach the size at which all of it counts as read, with the user and the old object.
	requests []*fields.Set
	// lookedUp is what is read of any object that a context entry looks up, and lists of any list.
	lookedUp, lists *fields.Set
	// withMessages is set where the messages are walked too.
	withMessages bool
	// keepsWildKeys puts a pattern's keys with wildcards in wildKeys. Otherwise their whole map counts as read.
	keepsWildKeys bool
	wildKeys      []string
	addresses     []address
	obstacle      obstacle
	// readsMore is set where anything is read or called besides the request.
	readsMore bool
	// computesQueries is set where the text of a query on the variables is not known beforehand.
	computesQueries bool
	// A ConfigMap's text may hold variables. They count where it is put into another text.
	readsConfigMap, embeds bool
}

// binding is a scope, as the analysis sees it.
type binding struct {
	name  string
	outer *binding
	entry *entry
	shape *fields.Shape
}

func (b *binding) withContext(entries []*entry) *binding {
	for _, given := range entries {
		b = &binding{name: given.name, outer: b, entry: given}
	}
	return b
}

func newAnalysis(t *snapshot.Type) *analysis {
	return &analysis{typ: t, lookedUp: &fields.Set{}, lists: &fields.Set{}}
}

// useRequest begins a use of that variable.
func (a *analysis) useRequest() *fields.Set {
	use := &fields.Set{}
	a.requests = append(a.requests, use)
	return use
}

func (a *analysis) useObject() *fields.Set { return a.useRequest().Field("object") }

func (a *analysis) requestReads() *fields.Set { return new(fields.Set).Add(a.requests...) }

func (a *analysis) forbid(o obstacle) { a.obstacle = a.obstacle.or(o) }

// walk covers the parts of a rule that use variables, and returns what its exceptions see.
func (a *analysis) walk(r *rule) *binding {
	b := (*binding)(nil).withContext(r.context)
	a.conditions(r.preconditions, b, false)
	if r.check != nil {
		a.check(r, r.check, fields.ShapeOf(a.useObject()), b)
	}
	return b
}

func (a *analysis) walkWithExceptions(r *rule) {
	visible := a.walk(r)
	for _, e := range r.exceptions {
		a.conditions(e.conditions, visible, false)
	}
}

// mayReadAnything is final once all has been walked.
func (a *analysis) mayReadAnything() bool { return a.computesQueries || a.readsConfigMap && a.embeds }

// objectReads is all that the walk has read of the object, also by way of the request.
func (a *analysis) objectReads() *fields.Set {
	request := a.requestReads()
	reads := request.Below("object")
	if a.mayReadAnything() {
		reads.Whole()
	}
	for _, field := range []string{"name", "namespace"} {
		if request.Reaches(field) {
			reads.Field("metadata", field)
		}
	}
	return reads
}

func (a *analysis) lookupReads() *fields.Set {
	if a.mayReadAnything() {
		return fields.Everything()
	}
	return new(fields.Set).Add(a.lookedUp, a.lists.Below("items", "0"))
}

// requestObstacle says what is read of the request that a stored object lacks.
func (a *analysis) requestObstacle() obstacle {
	request := a.requestReads()
	if request.Reaches("") { // No rule names the empty key, so all of the request is read.
		return obstacle{reason: "it reads the whole request, and a stored object has none"}
	}
	for _, field := range []string{"roles", "clusterRoles"} {
		if request.Reaches(field) {
			return obstacle{"it reads request." + field + ", and a stored object has no user", true}
		}
	}
	for _, field := range []string{"userInfo", "oldObject", "options"} {
		if request.Reaches(field) {
			return obstacle{reason: "it reads request." + field + ", and a stored object has none"}
		}
	}
	return obstacle{}
}

func (a *analysis) check(r *rule, c *check, subject *fields.Shape, b *binding) {
	if len(c.loops) == 0 {
		a.message(r.message, b)
	}
	if c.deny != nil {
		a.conditions(c.deny, b, true)
	}
	for _, p := range c.patterns {
		at := subject
		for _, key := range p.under {
			at = at.Field(key)
		}
		a.pattern(p.template, at, b)
	}
	for _, l := range c.loops {
		if !l.neverAtRest() {
			a.loop(r, l, subject, b)
		}
	}
}

func (a *analysis) loop(r *rule, l *loop, subject *fields.Shape, b *binding) {
	list := a.ask(l.list, b)
	element := list.Each()
	if !l.list.compiled.GivesList() {
		element = element.Or(list)
	}
	if l.ofContainers && a.withMessages {
		element.Field("name")
	}
	for i := range l.elementNames {
		b = &binding{name: l.elementNames[i], shape: element, outer: &binding{name: l.indexNames[i], outer: b}}
	}
	b = b.withContext(l.context)
	a.conditions(l.preconditions, b, false)
	if l.elementScope == nil && a.mayCompareOuter(l) {
		subject.Whole()
	}
	if l.elementScope == nil || *l.elementScope {
		subject = element
	}
	a.check(r, l.check, subject, b)
}

// mayCompareOuter reports whether a loop's patterns may read what lies around it, against which they
// are held for an element that is no map. Those for a container find nothing at the top of a workload.
func (a *analysis) mayCompareOuter(l *loop) bool {
	if l.depth > 0 || a.typ == nil || !a.typ.IsWorkload() {
		return l.check.hasPattern(func(*patternTemplate) bool { return true })
	}
	return l.check.hasPattern(func(p *patternTemplate) bool {
		return p.mayNameAny("apiVersion", "kind", "metadata", "spec", "status", "template")
	})
}

// conditions stops where the operation alone ends an evaluation.
func (a *analysis) conditions(c *conditions, b *binding, haveMessages bool) {
	walk := func(list []*condition, endsAt bool) {
		for _, each := range list {
			a.template(each.key, b).Or(a.template(each.value, b)).Whole()
			if haveMessages {
				a.message(each.message, b)
			}
			if each.is(endsAt) {
				return
			}
		}
	}
	walk(c.any, true)
	walk(c.all, false)
}

func (a *analysis) message(t *text, b *binding) {
	if a.withMessages {
		for _, q := range t.variables {
			a.ask(q, b).Whole()
		}
	}
}

func (a *analysis) pattern(t *template, at *fields.Shape, b *binding) {
	switch {
	case t.isConstant():
		a.constantPattern(t.constant, at)
	case t.text != nil:
		a.text(t.text, b).Or(at).Whole()
	case !t.isMap:
		for _, element := range t.elements {
			a.pattern(element, at.Each(), b)
		}
	default:
		for i, key := range t.keys {
			a.text(key, b).Whole()
			if len(key.variables) > 0 {
				at.Whole()
			}
			a.pattern(t.elements[i], a.fieldOf(at, key.literals[0]), b)
		}
	}
}

func (a *analysis) constantPattern(value any, at *fields.Shape) {
	switch value := value.(type) {
	case map[string]any:
		for key, element := range value {
			if field := a.fieldOf(at, key); parseAnchor(key).anchor != negation {
				a.constantPattern(element, field)
			}
		}
	case []any:
		for _, element := range value {
			a.constantPattern(element, at.Each())
		}
	default: // A scalar is held against each element of a list.
		at.Each()
	}
}

func (a *analysis) fieldOf(at *fields.Shape, written string) *fields.Shape {
	key := parseAnchor(written).key
	switch {
	case hasWildcard(key) && a.keepsWildKeys:
		a.wildKeys = append(a.wildKeys, key)
	case hasWildcard(key):
		at.Whole()
		return nil
	}
	return at.Field(key)
}
