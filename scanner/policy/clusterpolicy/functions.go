package clusterpolicy

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/kubeassay/assay/scanner/policy/jmes"
	"github.com/kubeassay/assay/scanner/policy/kyverno"
	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// library is the JMESPath functions while they are put together.
type library jmes.Functions

func (l library) add(name string, call func(e *jmes.Evaluator, args []any) (any, error), takes ...jmes.Type) {
	l[name] = jmes.Function{Takes: takes, Call: call}
}

// addText adds a function that takes the given number of strings.
func (l library) addText(name string, count int, call func(e *jmes.Evaluator, args []string) (any, error)) {
	l.add(name, func(e *jmes.Evaluator, args []any) (any, error) { return call(e, plainTexts(args)) }, slices.Repeat([]jmes.Type{jmes.Text}, count)...)
}

func plainTexts(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = plainText(value)
	}
	return texts
}

// functions gives JMESPath's own functions and Kyverno's.
func functions() jmes.Functions {
	l := library(jmes.Standard())
	l.addStrings()
	l.addRegexps()
	l.addEncodings()
	l.addArithmetic()
	l.addTimes()
	l.addCollections()
	l.addParsers()
	for _, name := range outsideFunctions() {
		l.addText(name, 1, func(*jmes.Evaluator, []string) (any, error) { return nil, errors.New("assay does not run it") })
	}
	return jmes.Functions(l)
}

// outsideFunctions compile, so that a rule which calls one can be listed as not auditable.
func outsideFunctions() []string { return []string{"random", "is_external_url"} }

func whyOutside(function string) string {
	switch function {
	case "random":
		return "so its verdicts would change by chance"
	case "is_external_url":
		return "which needs the network"
	}
	return ""
}

func (l library) addParsers() {
	l.addText("parse_json", 1, func(e *jmes.Evaluator, args []string) (value any, err error) {
		e.Allow(sizes.JSON(args[0]))
		if json.Unmarshal([]byte(args[0]), &value) != nil {
			return nil, errors.New("the text is not JSON")
		}
		return value, nil
	})
	l.addText("parse_yaml", 1, func(e *jmes.Evaluator, args []string) (value any, err error) {
		e.Allow(sizes.YAML(args[0]))
		if yaml.Unmarshal([]byte(args[0]), &value) != nil {
			return nil, errors.New("the text is not YAML")
		}
		return value, nil
	})
	l.addText("x509_decode", 1, func(e *jmes.Evaluator, args []string) (any, error) {
		e.Allow(sizes.Times(len(args[0]), 4*sizes.Entry))
		decoded, err := kyverno.DecodeCertificate(args[0])
		if err != nil {
			return nil, errors.New("the text is not a certificate or request for one, in PEM")
		}
		return decoded, nil
	})
	l.addText("image_normalize", 1, func(_ *jmes.Evaluator, args []string) (any, error) {
		image, err := parseImage(args[0])
		return image["reference"], err
	})
}

func (l library) addCollections() {
	l.add("label_match", labelMatch, jmes.Object, jmes.Object)
	l.add("lookup", lookupKey, jmes.Object|jmes.List, jmes.Text|jmes.Number)
	l.add("items", items, jmes.Object|jmes.List, jmes.Text, jmes.Text)
	l.add("object_from_lists", objectFromLists, jmes.List, jmes.List)
}

func labelMatch(e *jmes.Evaluator, args []any) (any, error) {
	e.Work(sizes.Decoded(args[0]))
	for key, wanted := range args[0].(map[string]any) {
		if value, found := args[1].(map[string]any)[key]; !found || !reflect.DeepEqual(value, wanted) {
			return false, nil
		}
	}
	return true, nil
}

func lookupKey(_ *jmes.Evaluator, args []any) (any, error) {
	entries, isMap := args[0].(map[string]any)
	key, isKey := args[1].(string)
	if isMap && isKey {
		return entries[key], nil
	}
	list, isList := args[0].([]any)
	index, isIndex := args[1].(float64)
	switch {
	case !isList || !isIndex || index != math.Trunc(index):
		return nil, errors.New("a map needs a text, and a list a whole number")
	case index < 0 || index >= float64(len(list)):
		return nil, nil
	}
	return list[int(index)], nil
}

func items(e *jmes.Evaluator, args []any) (any, error) {
	entries, _ := args[0].(map[string]any)
	list, _ := args[0].([]any)
	e.Allow(sizes.Times(len(entries)+len(list), sizes.Map))
	pairs := []any{}
	add := func(key, value any) {
		pairs = append(pairs, map[string]any{args[1].(string): key, args[2].(string): value})
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		add(key, entries[key])
	}
	for i, element := range list {
		add(float64(i), element)
	}
	return pairs, nil
}

func objectFromLists(_ *jmes.Evaluator, args []any) (any, error) {
	entries := map[string]any{}
	values := args[1].([]any)
	for i, key := range args[0].([]any) {
		switch key.(type) {
		case string, float64, bool:
		default:
			return nil, errors.New("a key is not a string")
		}
		entries[plainText(key)] = nil
		if i < len(values) {
			entries[plainText(key)] = values[i]
		}
	}
	return entries, nil
}
