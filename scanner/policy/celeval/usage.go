package celeval

import (
	"slices"

	"github.com/kubeassay/assay/scanner/fields"
)

// AtRest is what is known of a stored object before it is looked at. It has no old object.
type AtRest struct {
	// Kind is empty where it could be any.
	Kind      string
	Operation string
	// Unknown assumes nothing: the object may come with any request.
	Unknown bool
}

// Usage is what some expressions use when they judge a stored object.
type Usage struct {
	// Roots gives what is read under each name, such as object, request or params.
	Roots map[string]*fields.Set
	// Calls are those made on a name that the language adds, such as lookup.get.
	Calls []Call
}

// Uses analyses expressions, following their variables. Nil expressions are passed over. Where it
// cannot tell how a value is used, it counts all of that value as read.
func (p *Program) Uses(at AtRest, expressions ...*Expression) Usage {
	a := p.newAnalysis(at)
	for _, e := range expressions {
		if e != nil {
			a.visit(e.root()).Whole()
		}
	}
	return a.Usage
}

// ObjectReads is all that the usage depends on in the object, through the request as well.
func (u Usage) ObjectReads() *fields.Set {
	reads, request := new(fields.Set).Add(u.Roots["object"]), u.Roots["request"]
	if request.Reaches("name") {
		reads.Field("metadata", "name")
	}
	if request.Reaches("namespace") || u.Roots["namespaceObject"] != nil {
		reads.Field("metadata", "namespace")
	}
	if request.Reaches("object") {
		reads.Whole()
	}
	return reads
}

// lookedUpRoot has, among the roots, what is read of the objects that functions look up.
const lookedUpRoot = "(looked up)"

// LookupReads is all that the usage depends on in other objects.
func (u Usage) LookupReads() *fields.Set {
	return new(fields.Set).Add(u.Roots["params"], u.Roots["namespaceObject"], u.Roots[lookedUpRoot])
}

// HasLookups reports whether anything but the request and parameters is read.
func (u Usage) HasLookups() bool {
	return u.Roots["namespaceObject"] != nil || slices.ContainsFunc(u.Calls, func(call Call) bool { return call.Receiver != "" })
}
