package helm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/kubeassay/assay/scanner/fields"
)

// Helm's own code for values and dependencies imports a JSON Schema library, whose initialiser would
// slow the start of every command. So this file does the same, and a test compares the two.

type values = map[string]any

// instance is a chart under the name that its parent gives it.
type instance struct {
	// stored is nil for a dependency that is missing.
	*stored
	name     string
	declared *chart.Dependency
	defaults values
	children []*instance
}

func instantiate(s *stored, name string) *instance {
	in := &instance{stored: s, name: name, defaults: clone(s.Values)}
	undeclared := slices.Clone(s.subcharts)
	for _, dependency := range s.Metadata.Dependencies {
		child := &instance{name: dependency.Name}
		if found := s.subchartFor(dependency); found != nil {
			child = instantiate(found, dependency.Name)
			undeclared = slices.DeleteFunc(undeclared, func(other *stored) bool { return other == found })
		}
		if dependency.Alias != "" {
			child.name = dependency.Alias
		}
		child.declared = dependency
		in.children = append(in.children, child)
	}
	for _, subchart := range undeclared {
		in.children = append(in.children, instantiate(subchart, subchart.Name()))
	}
	return in
}

// subchartFor prefers the version that was asked for, but like Helm it takes a vendored chart of any.
func (s *stored) subchartFor(dependency *chart.Dependency) *stored {
	var found *stored
	for _, subchart := range s.subcharts {
		if subchart.Name() == dependency.Name && (found == nil || satisfies(subchart.Metadata.Version, dependency.Version)) {
			found = subchart
		}
	}
	return found
}

// satisfies reports whether a version is in a range. An empty range holds all.
func satisfies(version, versions string) bool {
	parsed, err := semver.NewVersion(version)
	constraint, rangeErr := semver.NewConstraint(versions)
	return versions == "" || err == nil && rangeErr == nil && constraint.Check(parsed)
}

// resolve drops the dependencies that the given values switch off, and gives the values that templates see.
func (in *instance) resolve(given values) values {
	all := in.coalesce(clone(given), false)
	in.dropDisabled(all, fields.At[values](all, "tags"))
	in.importValues()
	return in.coalesce(clone(given), false)
}

func (in *instance) dropDisabled(own, tags values) {
	in.children = slices.DeleteFunc(in.children, func(child *instance) bool {
		return child.declared != nil && !isEnabled(child.declared, own, tags)
	})
	for _, child := range in.children {
		childValues := fields.At[values](own, child.name)
		child.dropDisabled(childValues, fill(clone(tags), clone(fields.At[values](child.defaults, "tags")), true))
	}
}

// isEnabled goes by the first condition that is set, and else by whether any tag that is set is true.
func isEnabled(dependency *chart.Dependency, own, tags values) bool {
	for condition := range strings.SplitSeq(strings.TrimSpace(dependency.Condition), ",") {
		if enabled, isSet := fields.At[any](own, strings.Split(condition, ".")...).(bool); isSet {
			return enabled
		}
	}
	hasTag := func(value bool) bool {
		return slices.ContainsFunc(dependency.Tags, func(tag string) bool { return tags[tag] == any(value) })
	}
	return hasTag(true) || !hasTag(false)
}

// importValues adds to each chart's defaults what it imports from its dependencies.
func (in *instance) importValues() {
	for _, child := range in.children {
		child.importValues()
	}
	if !slices.ContainsFunc(in.children, func(child *instance) bool { return child.declared != nil }) {
		return
	}
	all := in.coalesce(values{}, true)
	imported := values{}
	for _, child := range in.children {
		if child.declared == nil {
			continue
		}
		for _, entry := range child.declared.ImportValues {
			from := fmt.Sprint("exports.", entry)
			to := "."
			if pair, isPair := entry.(values); isPair {
				from = fmt.Sprint(pair["child"])
				to = fmt.Sprint(pair["parent"])
			}
			if table := fields.At[values](all[child.name], strings.Split(from, ".")...); table != nil {
				fill(imported, nest(to, clone(table)), true)
			}
		}
	}
	in.defaults = fill(all, imported, true)
}

// nest puts a table under a dotted path.
func nest(path string, table values) values {
	for _, key := range slices.Backward(strings.FieldsFunc(path, func(r rune) bool { return r == '.' })) {
		table = values{key: table}
	}
	return table
}

// coalesce completes values with the defaults of a chart and its dependencies. A null removes the
// default, unless nulls are kept for a later round.
func (in *instance) coalesce(given values, keepNulls bool) values {
	for key, preset := range clone(in.defaults) {
		value, isGiven := given[key]
		table, isTable := value.(values)
		presetTable, presetIsTable := preset.(values)
		// A null for a dependency has yet to meet that dependency's defaults.
		keep := keepNulls || isGiven && slices.ContainsFunc(in.children, func(child *instance) bool { return child.name == key })
		if !keep {
			dropNulls(presetTable)
		}
		switch {
		case !isGiven && (preset != nil || keepNulls):
			given[key] = preset
		case value == nil && !keepNulls:
			delete(given, key)
		case isTable && presetIsTable:
			fill(table, presetTable, keep)
		}
	}
	for _, child := range in.children {
		own := fields.At[values](given, child.name)
		if own == nil {
			own = values{}
		}
		own["global"] = inheritGlobals(fields.At[values](own, "global"), fields.At[values](given, "global"))
		given[child.name] = child.coalesce(own, keepNulls)
	}
	return given
}

// inheritGlobals lets the parent's win, except where one of the two has a table and the other has not.
func inheritGlobals(own, parent values) values {
	merged := clone(own)
	for key, value := range clone(parent) {
		existing, exists := merged[key]
		table, isTable := value.(values)
		existingTable, existingIsTable := existing.(values)
		switch {
		case isTable && existingIsTable:
			merged[key] = fill(table, existingTable, true)
		case !exists || isTable == existingIsTable:
			merged[key] = value
		}
	}
	return merged
}

// fill adds to a table what only the defaults have.
func fill(table, defaults values, keepNulls bool) values {
	for key, preset := range defaults {
		value, isGiven := table[key]
		inner, isTable := value.(values)
		presetTable, presetIsTable := preset.(values)
		switch {
		case !isGiven:
			table[key] = preset
		case value == nil && preset != nil && !keepNulls:
			delete(table, key)
		case isTable && presetIsTable:
			fill(inner, presetTable, keepNulls)
		}
	}
	return table
}

func dropNulls(table values) {
	for key, value := range table {
		if inner, isTable := value.(values); isTable {
			dropNulls(inner)
		} else if value == nil {
			delete(table, key)
		}
	}
}

// clone copies deeply, since templates may change the values that they are given.
func clone(table values) values {
	copied := make(values, len(table))
	for key, value := range table {
		copied[key] = cloneValue(value)
	}
	return copied
}

func cloneValue(value any) any {
	switch value := value.(type) {
	case values:
		return clone(value)
	case []any:
		copied := make([]any, len(value))
		for i, element := range value {
			copied[i] = cloneValue(element)
		}
		return copied
	}
	return value
}
