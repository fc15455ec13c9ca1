package clusterclass

import (
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/kubeassay/assay/scanner/policy"
)

// class is what a patch is checked against.
type class struct {
	dialect
	spec      node
	variables map[string]bool
	functions template.FuncMap
}

func validate(object map[string]any) []policy.Violation {
	root := node{value: object, faults: &faults{seen: map[[2]string]bool{}}}
	c := &class{
		dialect: dialectOf(root.field("apiVersion").text()), spec: root.field("spec"),
		variables: map[string]bool{}, functions: sprig.HermeticTxtFuncMap(),
	}
	for _, variable := range c.spec.field("variables").items() {
		c.variables[variable.field("name").text()] = true
	}
	taken := map[string]bool{}
	for _, patch := range c.spec.field("patches").items() {
		switch name := patch.field("name"); {
		case name.text() == "":
			name.fail(ruleName, "the patch has no name")
		case name.text() == "inline":
			name.fail(ruleName, `"inline" is reserved for variables that the class itself defines`)
		case taken[name.text()]:
			name.fail(ruleName, "an earlier patch is also named %q", name.text())
		default:
			taken[name.text()] = true
			patch.identity = "spec.patches[" + strconv.Quote(name.text()) + "]"
		}
		c.checkPatch(patch)
	}
	return root.faults.violations
}

func (c *class) checkPatch(patch node) {
	c.checkTemplate(patch.field("enabledIf"))
	definitions, external := patch.field("definitions"), patch.field("external")
	exactlyOne(patch, ruleSource, "definitions", definitions.exists(), "external", external.exists())
	if external.exists() && !c.isSet(external.field(c.extensions[0])) && !c.isSet(external.field(c.extensions[1])) {
		external.fail(ruleSource, "has neither %s nor %s", c.extensions[0], c.extensions[1])
	}
	for _, definition := range definitions.items() {
		c.checkSelector(definition.field("selector"))
		for _, step := range definition.field("jsonPatches").items() {
			c.checkStep(step)
		}
	}
}

func exactlyOne(n node, rule, first string, hasFirst bool, second string, hasSecond bool) {
	switch {
	case hasFirst && hasSecond:
		n.fail(rule, "has both %s and %s", first, second)
	case !hasFirst && !hasSecond:
		n.fail(rule, "has neither %s nor %s", first, second)
	}
}

// checkTemplate parses a template, and never runs it.
func (c *class) checkTemplate(source node) {
	if source.text() == "" {
		return
	}
	if _, err := template.New("line").Funcs(c.functions).Parse(source.text()); err != nil {
		source.fail(ruleTemplate, "does not parse: %s", strings.Replace(err.Error(), "template: line:", "line ", 1))
	}
}

func (c *class) checkStep(step node) {
	op := step.field("op")
	c.checkPath(step.field("path"), op.text())
	switch op.text() {
	case "add", "replace":
		c.checkValue(step)
	case "remove":
	default:
		op.fail(ruleOp, "%q is not add, replace or remove", op.text())
	}
}

func (c *class) checkPath(path node, op string) {
	pointer := path.text()
	if inSpec := strings.HasPrefix(pointer, "/spec/") || c.wholeSpec && pointer == "/spec"; !inSpec {
		path.fail(rulePath, "%q does not start with /spec/", pointer)
	}
	// Like the webhook, this has no schema to tell a numeric key from an index.
	for segment := range strings.SplitSeq(pointer, "/") {
		switch index, err := strconv.Atoi(segment); {
		case err != nil:
		case op == "add" && index != 0:
			path.fail(rulePath, "%q adds at position %d; only 0 (prepend) and - (append) are allowed", pointer, index)
		case op == "replace" || op == "remove":
			path.fail(rulePath, "%q names a position in a list, which %s may not", pointer, op)
		}
	}
}

func (c *class) checkValue(step node) {
	from := step.field("valueFrom")
	exactlyOne(step, ruleValue, "value", step.field("value").exists(), "valueFrom", from.exists())
	if !from.exists() {
		return
	}
	source, variable := from.field("template"), from.field("variable")
	exactlyOne(from, ruleValue, "template", c.isSet(source), "variable", c.isSet(variable))
	c.checkTemplate(source)
	if c.isSet(variable) {
		c.checkVariable(variable)
	}
}

func (c *class) checkVariable(variable node) {
	reference := variable.text()
	if builtin, ok := strings.CutPrefix(reference, "builtin."); ok {
		if !c.hasBuiltin(builtin) {
			variable.fail(ruleVariable, "%q is not a built-in variable", reference)
		}
		return
	}
	parts := strings.FieldsFunc(reference, func(r rune) bool { return r == '.' || r == '[' })
	switch {
	case len(parts) == 0:
		variable.fail(ruleVariable, "%q names no variable", reference)
	case !c.variables[parts[0]]:
		variable.fail(ruleVariable, "%q is not in spec.variables", parts[0])
	}
}
