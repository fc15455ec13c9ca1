package clusterpolicy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/policy/jmes"
)

// rangePattern is for "1-5" and "1!-5".
var rangePattern = regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?-)([-+]?\d+(?:\.\d+)?[A-Za-z]*)$`)

// matchesScalar compares a value with a pattern that is not a map or list.
func (e *evaluation) matchesScalar(value, pattern any) bool {
	e.Work(0)
	switch pattern := pattern.(type) {
	case nil:
		return value == nil || value == "" || value == false || value == 0.0
	case float64:
		number, isNumber := numberOf(value)
		return isNumber && number == pattern
	case string:
		return value == pattern || e.matchesExpression(value, pattern)
	}
	return value == pattern
}

// matchesExpression is for comparisons joined by | and &.
func (e *evaluation) matchesExpression(value any, pattern string) bool {
	for alternative := range strings.SplitSeq(pattern, "|") {
		holds := true
		for comparison := range strings.SplitSeq(alternative, "&") {
			holds = holds && e.matchesComparison(value, strings.Trim(comparison, " "))
		}
		if holds {
			return true
		}
	}
	return false
}

func (e *evaluation) matchesComparison(value any, comparison string) bool {
	e.Work(len(comparison))
	low, sign, high := cutRange(comparison)
	switch sign {
	case "-":
		return e.compares(value, ">=", low) && e.compares(value, "<=", high)
	case "!-":
		return e.compares(value, "<", low) || e.compares(value, ">", high)
	}
	operator, operand := cutOperator(comparison)
	return e.compares(value, operator, strings.TrimSpace(operand))
}

// cutRange gives an empty sign for a text that is no range.
func cutRange(text string) (low, sign, high string) {
	if !strings.Contains(text, "-") {
		return "", "", ""
	}
	parts := rangePattern.FindStringSubmatch(text)
	if parts == nil {
		return "", "", ""
	}
	return parts[1], parts[2], parts[3]
}

func cutOperator(comparison string) (operator, operand string) {
	for _, operator := range []string{">=", "<=", ">", "<", "!"} {
		if operand, found := strings.CutPrefix(comparison, operator); found && len(comparison) > 1 {
			return operator, operand
		}
	}
	return "", comparison
}

// compares tries durations, then quantities, and then text. A missing value is zero to the first two, and fails the last.
func (e *evaluation) compares(value any, operator, operand string) bool {
	var given string
	switch value := value.(type) {
	case nil:
		given = "0"
	case string, float64, bool:
		given = plainText(value)
	default:
		return false
	}
	e.Work(len(given))
	if want, isDuration := durationOf(operand); isDuration {
		if have, isDuration := durationOf(given); isDuration {
			return inOrder(cmp.Compare(have, want), operator)
		}
	}
	if isQuantity(operand) && isQuantity(given) {
		return inOrder(compareQuantities(e.Evaluator, given, operand), operator)
	}
	if value == nil || operator != "" && operator != "!" {
		return false
	}
	return meteredWildcard(e.Evaluator, operand, given) == (operator == "")
}

// inOrder reports whether the result of a comparison is what an operator asks for.
func inOrder(order int, operator string) bool {
	switch operator {
	case "":
		return order == 0
	case "!":
		return order != 0
	}
	return order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && strings.HasSuffix(operator, "=")
}

// startsLikeNumber spares most texts the parsers, whose errors are costly.
func startsLikeNumber(text string) bool {
	return text != "" && strings.ContainsRune("0123456789+-.", rune(text[0]))
}

func durationOf(text string) (time.Duration, bool) {
	if !startsLikeNumber(text) {
		return 0, false
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}

var quantityPattern = regexp.MustCompile(`^[+-]?\d*\.?\d*([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d{1,18})?$`)

// isQuantity does not parse the text, which can take for ever.
func isQuantity(text string) bool { return startsLikeNumber(text) && quantityPattern.MatchString(text) }

// quantityOf is for a text that isQuantity.
func quantityOf(meter *jmes.Evaluator, text string) resource.Quantity {
	quantity, err := decode.Quantity(text)
	if errors.Is(err, decode.ErrHugeQuantity) {
		meter.Stop(err)
	}
	return quantity
}

func compareQuantities(meter *jmes.Evaluator, a, b string) int {
	if a == b {
		return 0
	}
	first := quantityOf(meter, a)
	return first.Cmp(quantityOf(meter, b))
}

// numberOf takes a number, or a text that is one.
func numberOf(value any) (float64, bool) {
	if text, isText := value.(string); isText {
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil
	}
	number, isNumber := value.(float64)
	return number, isNumber
}

func numberText(number float64) string {
	if math.Abs(number) >= 1e21 {
		return strconv.FormatFloat(number, 'e', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// plainText is a value as conditions and patterns compare it with text.
func plainText(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return numberText(value)
	}
	return fmt.Sprint(value)
}
