package kyverno

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/celeval"
)

const clockType = "kyverno.time"

func additions(namespaced bool) celeval.Additions {
	return celeval.Additions{RequestObjects: true, Functions: resourceFunctions(), Options: slices.Concat(
		[]cel.EnvOption{
			ext.Bindings(), ext.Encoders(ext.EncodersVersion(0)), ext.Math(), ext.Protos(), ext.Regex(),
			cel.Variable("exceptions", cel.MapType(cel.StringType, cel.ListType(cel.StringType))),
		},
		LenientOrValue(), resourceLibrary(namespaced), imageLibrary(), clockLibrary(), dataLibrary(), networkLibrary(),
	)}
}

func bindingsFor(in *policy.Input, tenant string, images, values []string) celeval.Bindings {
	return celeval.Bindings{Input: in, Object: in.Content(), AuditOperation: "CREATE", Extra: func(name string) ref.Val {
		switch name {
		case "resource":
			return celeval.Opaque[resources]{Name: resourceType, Held: resources{in, tenant}}
		case "time":
			return celeval.Opaque[*policy.Input]{Name: clockType, Held: in}
		case "exceptions":
			return celeval.Value(map[string]any{"allowedImages": images, "allowedValues": values})
		}
		return nil
	}}
}

// LenientOrValue redefines orValue, as Kyverno does, to pass through what is no optional.
func LenientOrValue() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Macros(cel.ReceiverMacro("orValue", 1, func(factory cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
			return factory.NewCall(celeval.OrValue, target, args[0]), nil
		})),
		function(celeval.OrValue, cel.DynType, func(args ...ref.Val) ref.Val {
			optional, ok := args[0].(*types.Optional)
			switch {
			case !ok:
				return args[0]
			case optional.HasValue():
				return optional.GetValue()
			}
			return args[1]
		}, cel.DynType, cel.DynType),
	}
}

// function declares a global function.
func function(name string, result *cel.Type, call func(...ref.Val) ref.Val, arguments ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.Overload(fmt.Sprint("kyverno_", name, arguments), arguments, result, cel.FunctionBinding(call)))
}

// method declares a function that is called on its first argument.
func method(name string, result *cel.Type, call func(...ref.Val) ref.Val, arguments ...*cel.Type) cel.EnvOption {
	return cel.Function(name, cel.MemberOverload(fmt.Sprint("kyverno_", name, arguments), arguments, result, cel.FunctionBinding(call)))
}

func clockLibrary() []cel.EnvOption {
	clock := cel.OpaqueType(clockType)
	return []cel.EnvOption{
		cel.Variable("time", clock),
		method("now", cel.TimestampType, func(args ...ref.Val) ref.Val {
			return types.Timestamp{Time: args[0].Value().(*policy.Input).Now().UTC()}
		}, clock),
		method("truncate", cel.TimestampType, func(args ...ref.Val) ref.Val {
			return types.Timestamp{Time: args[1].(types.Timestamp).Truncate(args[2].(types.Duration).Duration)}
		}, clock, cel.TimestampType, cel.DurationType),
		method("toCron", cel.StringType, func(args ...ref.Val) ref.Val {
			t := args[1].(types.Timestamp)
			return types.String(fmt.Sprintf("%d %d %d %d %d", t.Minute(), t.Hour(), t.Day(), t.Month(), t.Weekday()))
		}, clock, cel.TimestampType),
	}
}

// networkLibrary only lets policies compile, so that they can be listed as not auditable.
func networkLibrary() []cel.EnvOption {
	refuse := func(...ref.Val) ref.Val { return types.NewErr("assay does not let policies reach the network") }
	text, anything := cel.StringType, cel.DynType
	http, global, registry := cel.OpaqueType("kyverno.http"), cel.OpaqueType("kyverno.globalContext"), cel.OpaqueType("kyverno.imageData")
	options := []cel.EnvOption{cel.Variable("http", http), cel.Variable("globalContext", global), cel.Variable("image", registry)}
	declare := func(name string, result *cel.Type, arguments ...*cel.Type) {
		options = append(options, method(name, result, refuse, arguments...), method(strings.ToLower(name[:1])+name[1:], result, refuse, arguments...))
	}
	declare("Get", anything, http, text)
	declare("Get", anything, http, text, anything)
	declare("Post", anything, http, text, anything)
	declare("Post", anything, http, text, anything, anything)
	declare("Client", http, http, text)
	declare("Get", anything, global, text)
	declare("Get", anything, global, text, text)
	declare("GetMetadata", anything, registry, text)
	for _, name := range []string{"random", "random.random"} {
		options = append(options, function(name, text, refuse), function(name, text, refuse, text))
	}
	return options
}
