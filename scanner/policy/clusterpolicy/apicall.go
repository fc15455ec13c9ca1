package clusterpolicy

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// apiCall is a GET of one object, or of a list.
type apiCall struct {
	url *text
	// planned is the URL as far as it is known beforehand. A variable in it is a hole, or ownNamespace.
	planned  address
	path     *query
	fallback any
}

// ownNamespace stands in a planned address for a variable that is the judged object's namespace.
const ownNamespace = hole + "own"

// address is what a URL of the API server names.
type address struct {
	resource                     schema.GroupVersionResource
	namespace, name, subresource string
	parameters                   string
}

// parseAddress reports false for a URL that names no resource, such as /version.
func parseAddress(written string) (a address, ok bool) {
	written, a.parameters, _ = strings.Cut(written, "?")
	steps := strings.Split(strings.Trim(written, "/"), "/")
	switch {
	case len(steps) >= 3 && steps[0] == "api":
		steps = steps[1:]
	case len(steps) >= 4 && steps[0] == "apis":
		a.resource.Group = steps[1]
		steps = steps[2:]
	default:
		return a, false
	}
	a.resource.Version = steps[0]
	steps = steps[1:]
	if len(steps) >= 3 && steps[0] == "namespaces" && steps[2] != "status" {
		a.namespace = steps[1]
		steps = steps[2:]
	}
	a.resource.Resource = strings.ToLower(steps[0])
	if len(steps) > 1 {
		a.name = steps[1]
		a.subresource = strings.Join(steps[2:], "/")
	}
	return a, !strings.Contains(written, "//")
}

// outline gives a text with a hole for each variable.
func outline(t *text) string {
	written := t.literals[0]
	for i, q := range t.variables {
		if q.source == "request.namespace" || q.source == "request.object.metadata.namespace" {
			written += ownNamespace
		} else {
			written += hole
		}
		written += t.literals[i+1]
	}
	return written
}

// apiCall also says why the snapshot cannot answer the call, if so.
func (c *compiler) apiCall(path string, spec *apiCallSpec) (call *apiCall, outside string) {
	switch {
	case spec.Service != nil:
		return nil, "calls a service, which needs the network"
	case spec.Method == http.MethodPost:
		return nil, "posts to the API server, and assay only reads"
	case spec.Method != "" && spec.Method != http.MethodGet:
		c.failf(path+".method", "%q is neither GET nor POST", spec.Method)
	case spec.URLPath == "":
		c.failf(path, "it needs a urlPath or a service")
	}
	call = &apiCall{url: c.text(path+".urlPath", strings.TrimSpace(spec.URLPath)), fallback: jmes.Floats(spec.Default)}
	if spec.JMESPath != "" {
		call.path = c.query(path+".jmesPath", spec.JMESPath)
	}
	written := outline(call.url)
	planned, isResource := parseAddress(written)
	call.planned = planned
	switch {
	case strings.Contains(planned.resource.String(), hole) || !isResource && strings.Contains(written, hole):
		return nil, "computes which resource to read, so the scan cannot know it beforehand"
	case !isResource || planned.subresource != "" && planned.subresource != "status":
		return nil, "reads " + call.url.source + ", which only an API server can give"
	}
	for parameter := range strings.FieldsFuncSeq(planned.parameters, func(r rune) bool { return r == '&' }) {
		if name, _, _ := strings.Cut(parameter, "="); name != "labelSelector" && name != "fieldSelector" && name != "resourceVersion" {
			return nil, "has another parameter than labelSelector and fieldSelector, which only an API server can apply"
		}
	}
	return call, ""
}

var errNotFound = errors.New("there is no such object or resource")

func (e *evaluation) call(call *apiCall, s *scope) (any, error) {
	written, err := e.expand(call.url, s, 0)
	if err != nil {
		return nil, err
	}
	a, ok := parseAddress(written)
	reads := fields.Everything()
	var path *jmes.Query
	var pathErr error
	if call.path != nil {
		path, pathErr = e.compiled(call.path, s)
		reads = &fields.Set{}
		if pathErr == nil {
			new(jmes.Reader).ReadOf(path, fields.ShapeOf(reads)).Whole()
		}
	}
	var answer any
	// A value that is put into the URL must not lead it to another resource, or turn a get into a list.
	if !ok || a.resource != call.planned.resource || a.subresource != call.planned.subresource || (a.name == "") != (call.planned.name == "") {
		err = errNotFound
	} else {
		answer, err = e.get(a, reads)
	}
	switch {
	case errors.Is(err, errNotFound) && call.fallback != nil:
		return call.fallback, nil
	case err != nil:
		return nil, fmt.Errorf("GET %s: %w", celeval.Quote(call.url.source), err)
	case call.path == nil || pathErr != nil:
		return answer, pathErr
	}
	return e.search(call.path, path, answer)
}

// get answers as the API server would, though a list holds only what is read of it.
func (e *evaluation) get(a address, reads *fields.Set) (any, error) {
	e.Hold(questionBytes + len(a.namespace) + len(a.name))
	catalog := e.in.Catalog()
	t := catalog.Resource(a.resource.GroupResource())
	found, err := e.lookUp(policy.Question{Need: snapshot.Need{GroupVersionResource: a.resource, Namespace: a.namespace}, Name: a.name})
	switch {
	case err != nil:
		return nil, err
	case t == nil && catalog.HoldsReferenced, t != nil && !t.Namespaced && a.namespace != "", a.name != "" && len(found) == 0:
		return nil, errNotFound
	case a.name != "":
		return e.contentOf(found[0])
	}
	parameters, err := url.ParseQuery(a.parameters)
	if err != nil {
		return nil, errors.New("its parameters are malformed")
	}
	items, err := e.list(a, found, parameters, reads)
	kind := "List"
	if t != nil {
		kind = t.Kind + kind
	}
	return map[string]any{"apiVersion": a.resource.GroupVersion().String(), "kind": kind, "metadata": map[string]any{}, "items": items}, err
}

// lookup is what the plan must list, if the source has the type and the policy may read it.
func (a address) lookup(catalog *snapshot.Catalog, tenant string) []policy.Lookup {
	t := catalog.Resource(a.resource.GroupResource())
	if t == nil || tenant != "" && !t.Namespaced && !t.IsNamespace() {
		return nil
	}
	lookup := policy.Lookup{Type: t, Version: t.VersionOrPreferred(a.resource.Version)}
	within := a.namespace
	if t.IsNamespace() {
		within = a.name
	}
	switch {
	case tenant != "" || within == ownNamespace:
		lookup.Local = true
	case t.Namespaced && !strings.Contains(within, hole):
		lookup.Namespace = within
	}
	return []policy.Lookup{lookup}
}
