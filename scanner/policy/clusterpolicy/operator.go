package clusterpolicy

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver/v4"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// operator compares a condition's key, which is not null, with its value. Where their types do not
// suit it, it is false, and so is its opposite.
type operator func(e *evaluation, key, value any) bool

// operatorNamed is nil for a name that Kyverno does not know.
func operatorNamed(name string) operator {
	name = strings.ToLower(name)
	switch name {
	case "equals", "equal":
		return (*evaluation).equals
	case "notequals", "notequal":
		return func(e *evaluation, key, value any) bool { return !e.equals(key, value) }
	case "anyin", "allin", "anynotin", "allnotin":
		return membership{ofAll: strings.HasPrefix(name, "all"), negated: strings.Contains(name, "not")}.holds
	case "in", "notin":
		return membership{ofAll: name == "in", negated: name == "notin"}.holdsDeprecated
	}
	name, ofDurations := strings.CutPrefix(name, "duration")
	sign := map[string]string{"greaterthan": ">", "greaterthanorequals": ">=", "lessthan": "<", "lessthanorequals": "<="}[name]
	if sign == "" {
		return nil
	}
	return func(e *evaluation, key, value any) bool {
		order, comparable := e.order(key, value)
		if ofDurations {
			order, comparable = orderAsDurations(key, value)
		}
		return comparable && inOrder(order, sign)
	}
}

func (e *evaluation) equals(key, value any) bool {
	switch key := key.(type) {
	case float64:
		number, isNumber := numberOf(value)
		return isNumber && number == key
	case string:
		if order, areDurations := orderIfDurations(key, value); areDurations {
			return order == 0
		}
		text, isText := value.(string)
		if isText && isQuantity(key) {
			return isQuantity(text) && compareQuantities(e.Evaluator, key, text) == 0
		}
		return isText && meteredWildcard(e.Evaluator, text, key)
	}
	return reflect.DeepEqual(key, value)
}

// order tries durations, quantities, numbers and semantic versions.
func (e *evaluation) order(key, value any) (order int, comparable bool) {
	if order, areDurations := orderIfDurations(key, value); areDurations {
		return order, true
	}
	keyText, _ := key.(string)
	valueText, _ := value.(string)
	if isQuantity(keyText) && isQuantity(valueText) {
		return compareQuantities(e.Evaluator, keyText, valueText), true
	}
	if first, isNumber := numberOf(key); isNumber {
		second, isNumber := numberOf(value)
		return cmp.Compare(first, second), isNumber
	}
	e.Allow(sizes.Times(len(keyText)+len(valueText), sizes.Element))
	first, firstErr := semver.Parse(keyText)
	second, secondErr := semver.Parse(valueText)
	return first.Compare(second), firstErr == nil && secondErr == nil
}

// orderIfDurations needs one side to be written as a duration. The other may be a number of seconds.
func orderIfDurations(key, value any) (order int, areDurations bool) {
	_, keyIsText := key.(string)
	_, valueIsText := value.(string)
	if key == "0" || value == "0" || !keyIsText && !valueIsText {
		return 0, false
	}
	return orderAsDurations(key, value)
}

func orderAsDurations(key, value any) (order int, comparable bool) {
	read := func(given any) (time.Duration, bool) {
		if seconds, isNumber := given.(float64); isNumber {
			return time.Duration(seconds) * time.Second, true
		}
		text, _ := given.(string)
		return durationOf(text)
	}
	first, isFirst := read(key)
	second, isSecond := read(value)
	return cmp.Compare(first, second), isFirst && isSecond
}

// membership is AnyIn, AllIn, AnyNotIn or AllNotIn. All compare as text.
type membership struct{ ofAll, negated bool }

func (m membership) holds(e *evaluation, key, value any) bool {
	switch key := key.(type) {
	case map[string]any:
		return false
	case []any:
		return m.holdsForList(e, e.textsOf(key), value)
	}
	found, suits := e.isIn(plainText(key), value)
	return suits && found != m.negated
}

// isIn looks for one key in a list, a wildcard, a range, or a text that holds a JSON list.
func (e *evaluation) isIn(key string, value any) (found, suits bool) {
	switch value := value.(type) {
	case []any:
		return e.overlaps(key, e.textsOf(value)), true
	case string:
		if meteredWildcard(e.Evaluator, value, key) {
			return true, true
		}
		if _, sign, _ := cutRange(value); sign == "-" {
			return e.matchesScalar(key, value), true
		}
		members, suits := e.membersOf(value)
		return slices.Contains(members, key), suits
	}
	return false, false
}

func (m membership) holdsForList(e *evaluation, keys []string, value any) bool {
	var members []string
	switch value := value.(type) {
	case []any:
		members = e.textsOf(value)
	case float64, bool:
		if m.ofAll {
			return false
		}
		members = []string{plainText(value)}
	case string:
		if len(keys) == 1 && keys[0] == value {
			return !m.negated
		}
		if low, sign, high := cutRange(value); sign == "-" && m.negated && !m.ofAll {
			return slices.ContainsFunc(keys, func(key string) bool { return e.matchesScalar(key, low+"!-"+high) })
		} else if sign == "-" {
			return m.quantify(keys, func(key string) bool { return e.matchesScalar(key, value) })
		}
		var suits bool
		members, suits = e.membersOf(value)
		if !suits {
			return false
		}
	default:
		return false
	}
	return m.quantify(keys, func(key string) bool { return e.overlaps(key, members) })
}

func (m membership) quantify(keys []string, isIn func(string) bool) bool {
	for _, key := range keys {
		if holds := isIn(key) != m.negated; holds != m.ofAll {
			return holds
		}
	}
	return m.ofAll
}

// holdsDeprecated is In and NotIn. They know no ranges, and for a list of keys no wildcards.
func (m membership) holdsDeprecated(e *evaluation, key, value any) bool {
	text, isText := value.(string)
	list, isList := value.([]any)
	members := e.textsOf(list)
	suits := isList
	if isText {
		members, suits = e.membersOf(text)
		suits = suits && json.Valid([]byte(text))
	}
	switch key := key.(type) {
	case map[string]any:
		return false
	case []any:
		if len(key) == 1 && isText && key[0] == text {
			return true // Kyverno says so for NotIn too.
		}
		return suits && m.quantify(e.textsOf(key), func(each string) bool {
			e.Work(sizes.Element * len(members))
			return slices.Contains(members, each)
		})
	}
	one := plainText(key)
	if isText && meteredWildcard(e.Evaluator, text, one) || isList && e.overlaps(one, members) || slices.Contains(members, one) {
		return !m.negated
	}
	return suits && m.negated
}

// overlaps lets either side be the wildcard.
func (e *evaluation) overlaps(key string, members []string) bool {
	return slices.ContainsFunc(members, func(member string) bool {
		return meteredWildcard(e.Evaluator, member, key) || meteredWildcard(e.Evaluator, key, member)
	})
}

// membersOf reads a text as a JSON list of texts, or else as one member. Other JSON does not suit.
func (e *evaluation) membersOf(text string) (members []string, suits bool) {
	e.Allow(sizes.JSON(text))
	if !json.Valid([]byte(text)) {
		return []string{text}, true
	}
	if err := json.Unmarshal([]byte(text), &members); err != nil {
		return nil, false
	}
	return members, true
}

func (e *evaluation) textsOf(list []any) []string {
	e.Allow(sizes.Times(sizes.Decoded(list), 2))
	texts := make([]string, len(list))
	for i, element := range list {
		texts[i] = plainText(element)
	}
	return texts
}
