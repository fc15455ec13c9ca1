package gatekeeper

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// reachesOutside says why a built-in has no place in an audit, or is empty where it has one.
func reachesOutside(name string) string {
	switch name {
	case "external_data":
		return "it needs external data"
	case "http.send", "net.lookup_ip_addr", "json.match_schema", "json.verify_schema": // A schema's $ref loads URLs and files.
		return "it calls " + name + ", which can reach the network"
	case "opa.runtime":
		return "it calls opa.runtime, which reads the environment"
	case "rand.intn", "uuid.rfc4122":
		return "it calls " + name + ", so its verdicts would change at random"
	}
	return ""
}

// capabilities leaves out what reaches outside, in case a call slips past confine.
func capabilities() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), func(b *ast.Builtin) bool { return reachesOutside(b.Name) != "" })
	return allowed
}

// confine notes what a module needs from outside, and returns its references to the inventory.
func (e *regoEngine) confine(module *ast.Module) (inventory []ast.Ref, err error) {
	root := inventoryRoot()
	own := func(name string) bool {
		return slices.ContainsFunc(module.Rules, func(rule *ast.Rule) bool { return rule.Head.Ref().String() == name })
	}
	_, err = ast.TransformRefs(module, func(ref ast.Ref) (ast.Value, error) {
		name := ref.String()
		switch {
		case ref.HasPrefix(root):
			inventory = append(inventory, ref[len(root):])
		case ref.HasPrefix(ast.DefaultRootRef) && (len(ref) == 1 || !ref[1].IsGround()):
			return nil, fmt.Errorf("the Rego reads %s, and a template may read only data.lib and data.inventory", name)
		case own(name):
		case reachesOutside(name) != "":
			e.outside = reachesOutside(name)
		}
		e.readsTime = e.readsTime || name == "time.now_ns" || name == "io.jwt.decode_verify"
		return ref, nil
	})
	return inventory, err
}
