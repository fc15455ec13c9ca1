// Package celeval is the one CEL evaluator of all policy languages. It compiles in the API
// server's own environment, works out what each expression reads, and pays for Kubernetes' cost
// tracking only where an evaluation is large enough to come near its limits.
package celeval

import (
	"context"
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/version"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"
	"k8s.io/apiserver/pkg/cel/mutation"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Dialect is Kubernetes' CEL with one language's additions.
type Dialect struct {
	env        *cel.Env
	dispatcher interpreter.Dispatcher
	shorthands map[string]*Expression
	functions  map[string]Function
	bounds     map[string]*bound
	compiling  sync.Mutex
	done       context.Context
	// exactTypes refuses an expression whose type is known only when it runs, as the server does.
	exactTypes bool
}

// Additions are what a language adds to Kubernetes' CEL.
type Additions struct {
	Options []cel.EnvOption
	// Shorthands are names for expressions, in the order that they may use each other.
	Shorthands [][2]string
	// Functions describes those that take or give objects, by names such as "lookup.get". Any other
	// counts as reading all of its arguments, and all of whatever it looks up.
	Functions map[string]Function
	// Patches adds the types Object and JSONPatch.
	Patches bool
	// RequestObjects adds request.object and request.oldObject.
	RequestObjects bool
	ExactTypes     bool
}

// Function says how a function uses objects.
type Function struct {
	// Reads is what it reads of an object of a kind as its first argument. Nil is everything.
	Reads func(kind string) *fields.Set
	// Gives makes the shape of its result from that of a looked-up object. It is nil where the result holds none.
	Gives func(lookedUp *fields.Shape) *fields.Shape
}

// Lazy returns a function that builds the dialect when it is first needed.
func Lazy(additions func() Additions) func() (*Dialect, error) {
	return sync.OnceValues(func() (*Dialect, error) { return newDialect(additions()) })
}

func newDialect(a Additions) (*Dialect, error) {
	request, namespace := plugincel.BuildRequestType(), plugincel.BuildNamespaceType()
	if a.RequestObjects {
		for _, name := range []string{"object", "oldObject"} {
			request.Fields[name] = apiservercel.NewDeclField(name, apiservercel.DynType, false, nil, nil)
		}
	}
	base := environment.MustBaseEnvSet(version.MajorMinor(1, snapshot.LibraryMinor)).StoredExpressionsEnv()
	provider := apiservercel.NewDeclTypeProvider(request, namespace)
	provider.SetRecognizeKeywordAsFieldName(true)
	declared, err := provider.EnvOptions(base.CELTypeProvider())
	if err != nil {
		return nil, err
	}
	options := append([]cel.EnvOption{
		cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType), cel.Variable("params", cel.DynType),
		cel.Variable("request", request.CelType()), cel.Variable("namespaceObject", namespace.CelType()),
		cel.Variable("authorizer", library.AuthorizerType), cel.Variable("authorizer.requestResource", library.ResourceCheckType),
		cel.Variable("variables", cel.ObjectType(variablesType)),
	}, a.Options...)
	for _, shorthand := range a.Shorthands {
		options = append(options, cel.Variable(shorthand[0], cel.DynType))
	}
	options = append(options, declared...)
	if a.Patches {
		options = append(options, common.ResolverEnvOption(&mutation.DynamicTypeResolver{}), library.JSONPatch())
	}
	d := &Dialect{dispatcher: interpreter.NewDispatcher(), shorthands: map[string]*Expression{}, functions: a.Functions, bounds: bounds(), exactTypes: a.ExactTypes, done: doneContext()}
	d.env, err = base.Extend(append(options, cel.CustomTypeAdapter(&adapter{rest: types.DefaultTypeAdapter}))...)
	if err != nil {
		return nil, err
	}
	for name, function := range d.env.Functions() {
		if _, listed := d.bounds[name]; !listed {
			return nil, fmt.Errorf("the CEL function %s is neither bounded nor listed as harmless", name)
		}
		bindings, err := function.Bindings()
		if err == nil {
			err = d.dispatcher.Add(bindings...)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, shorthand := range a.Shorthands {
		d.shorthands[shorthand[0]], err = d.NewProgram().Compile(shorthand[1], nil)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shorthand[0], err)
		}
	}
	return d, nil
}
