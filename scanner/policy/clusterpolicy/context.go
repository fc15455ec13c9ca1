package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/sizes"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// entry is a variable of a rule's context. It has one of the four sources.
type entry struct {
	name      string
	variable  *variable
	configMap *configMap
	apiCall   *apiCall
	// outside says why its value lies beyond the snapshot.
	outside string
}

type variable struct {
	// value and fallback are nil where they are not given, and so is path.
	value, fallback *template
	path            *query
}

type configMap struct{ namespace, name *text }

func configMaps() schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
}

func (c *compiler) context(path string, specs []entrySpec) []*entry {
	entries := make([]*entry, len(specs))
	for i, spec := range specs {
		entries[i] = c.entry(fmt.Sprintf("%s[%d]", path, i), spec)
		c.declared = append(c.declared, spec.Name)
	}
	return entries
}

func (c *compiler) entry(path string, spec entrySpec) *entry {
	compiled := &entry{name: spec.Name}
	switch {
	case spec.Name == "":
		c.failf(path, "it has no name")
	case countTrue(spec.Variable != nil, spec.ConfigMap != nil, spec.APICall != nil, spec.ImageRegistry != nil, spec.GlobalReference != nil) != 1:
		c.failf(path, "it needs exactly one of variable, configMap, apiCall, imageRegistry and globalReference")
	case spec.ImageRegistry != nil:
		compiled.outside = "asks an image registry, which needs the network"
	case spec.GlobalReference != nil:
		compiled.outside = "reads a GlobalContextEntry, whose data only Kyverno holds"
	case spec.APICall != nil:
		compiled.apiCall, compiled.outside = c.apiCall(path+".apiCall", spec.APICall)
	case spec.ConfigMap != nil:
		if spec.ConfigMap.Name == "" {
			c.failf(path+".configMap", "it needs a name")
		}
		namespace := cmp.Or(spec.ConfigMap.Namespace, c.tenant, metav1.NamespaceDefault)
		compiled.configMap = &configMap{c.text(path+".configMap.namespace", namespace), c.text(path+".configMap.name", spec.ConfigMap.Name)}
	default:
		given := spec.Variable
		compiled.variable = c.variable(path+".variable", given.Value, given.JMESPath, given.Default)
	}
	return compiled
}

func (c *compiler) variable(path string, value any, jmesPath string, fallback any) *variable {
	v := &variable{}
	if value == nil && jmesPath == "" {
		c.failf(path, "it needs a value or a jmesPath")
	}
	if value != nil {
		v.value = c.template(path+".value", value)
	}
	if fallback != nil {
		v.fallback = c.template(path+".default", fallback)
	}
	if jmesPath != "" {
		v.path = c.query(path+".jmesPath", jmesPath)
	}
	if value == nil && v.path != nil && v.path.compiled != nil && fallback == nil {
		c.use(path+".jmesPath", v.path)
	}
	return v
}

// entryError is the failure of a context entry. One that rests on another passes that one's on.
type entryError struct {
	name string
	// cause is text, so that a key which is missing within the entry is not taken for one in the query that named it.
	cause string
}

func (e *entryError) Error() string { return "context entry " + e.name + ": " + e.cause }

func (e *evaluation) load(given *entry, s *scope) (value any, err error) {
	switch {
	case given.outside != "":
		err = errors.New("it " + given.outside)
	case given.variable != nil:
		value, err = e.loadVariable(given.variable, s)
	case given.configMap != nil:
		value, err = e.loadConfigMap(given.configMap, s)
	default:
		value, err = e.call(given.apiCall, s)
	}
	if _, named := errors.AsType[*entryError](err); err == nil || named {
		return value, err
	}
	return nil, &entryError{given.name, err.Error()}
}

func (e *evaluation) loadVariable(v *variable, s *scope) (any, error) {
	var fallback any
	var err error
	if v.fallback != nil {
		fallback, err = e.fill(v.fallback, s)
		if err != nil {
			return nil, err
		}
	}
	var value any
	if v.value == nil {
		value, err = e.askOr(fallback, v.path, s)
	} else {
		value, err = e.transform(fallback, v, s)
	}
	if err == nil && value == nil {
		err = errors.New("it is null, and has no default")
	}
	return value, err
}

// askOr gives the fallback, if there is one, where a query fails or finds null.
func (e *evaluation) askOr(fallback any, q *query, s *scope) (any, error) {
	compiled, err := e.compiled(q, s)
	if err != nil && !errors.Is(err, errNoQuery) {
		return nil, err
	}
	var value any
	if err == nil {
		value, err = e.ask(&query{compiled: compiled, source: q.source}, s)
	}
	if value == nil && fallback != nil {
		return fallback, nil
	}
	return value, err
}

// transform gives a variable's value, through its query if it has one.
func (e *evaluation) transform(fallback any, v *variable, s *scope) (any, error) {
	value, err := e.fill(v.value, s)
	if err != nil || v.path == nil {
		return value, err
	}
	compiled, err := e.compiled(v.path, s)
	if err != nil && !errors.Is(err, errNoQuery) {
		return nil, err
	}
	if err == nil {
		value, err = e.search(v.path, compiled, value)
	}
	if err != nil && fallback != nil {
		return fallback, nil
	}
	return value, err
}

func (e *evaluation) loadConfigMap(given *configMap, s *scope) (any, error) {
	name, err := e.name(given.name, s)
	if err != nil {
		return nil, err
	}
	namespace, err := e.name(given.namespace, s)
	if err != nil {
		return nil, err
	}
	namespace = cmp.Or(namespace, e.tenant, metav1.NamespaceDefault)
	e.Hold(questionBytes + len(namespace) + len(name))
	found, err := e.lookUp(policy.Question{Need: snapshot.Need{GroupVersionResource: configMaps(), Namespace: namespace}, Name: name})
	if err != nil {
		return nil, err
	}
	if name == "" || len(found) == 0 {
		err := fmt.Errorf("there is no ConfigMap %s/%s", given.namespace.source, given.name.source)
		if !e.in.Catalog().HoldsReferenced {
			err = fmt.Errorf("%w; add it with -f", err)
		}
		return nil, err
	}
	content, err := e.contentOf(found[0])
	return map[string]any{"metadata": content["metadata"], "data": content["data"]}, err
}

// lookUp asks the snapshot, of which a Policy may see only its own namespace.
func (e *evaluation) lookUp(q policy.Question) ([]*snapshot.Object, error) {
	within := q.Namespace
	if q.GroupResource() == (schema.GroupResource{Resource: "namespaces"}) {
		within = q.Name
	} else if t := e.in.Catalog().Resource(q.GroupResource()); t != nil && !t.Namespaced {
		within = ""
	}
	if e.tenant != "" && within != e.tenant {
		return nil, errOutsideTenant
	}
	return e.in.Ask(q)
}

// questionBytes is what the scan keeps of each lookup, besides its names.
const questionBytes = 512

var errOutsideTenant = errors.New("a Policy can read only its own namespace")

func (e *evaluation) contentOf(object *snapshot.Object) (map[string]any, error) {
	content, err := e.in.World.Content(object)
	if err != nil {
		return nil, err
	}
	e.Hold(sizes.Decoded(content))
	return jmes.Floats(content).(map[string]any), nil
}
