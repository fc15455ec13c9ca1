package gatekeeper

import (
	"math"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/kubeassay/assay/scanner/policy/sizes"
)

// textOf is empty for a term that is no text. The built-in then fails by itself.
func textOf(term *ast.Term) string {
	text, _ := term.Value.(ast.String)
	return string(text)
}

func number(term *ast.Term) float64 {
	n, isNumber := term.Value.(ast.Number)
	if value, fits := n.Float64(); fits || !isNumber {
		return value
	}
	return math.MaxFloat64
}

func elements(term *ast.Term) int {
	if collection, ok := term.Value.(interface{ Len() int }); ok {
		return collection.Len()
	}
	return 0
}

// digits is the length of a number that is written out in full, as arithmetic does with 1e999999999.
func digits(text string) int {
	rest := strings.TrimLeft(text, `"+-.0123456789`)
	if !strings.HasPrefix(rest, "e") && !strings.HasPrefix(rest, "E") {
		return len(text)
	}
	exponent := strings.TrimLeft(rest[1:], "+-")
	exponent = exponent[:len(exponent)-len(strings.TrimLeft(exponent, "0123456789"))]
	power, _ := strconv.ParseInt(exponent, 10, 32) // It gives the largest value for one that is too large.
	return len(text) + int(power)
}

// ownSize measures a value without what it holds.
func ownSize(term *ast.Term) int {
	switch value := term.Value.(type) {
	case ast.String:
		return len(value)
	case ast.Number:
		length := digits(string(value))
		return sizes.Times(length, 1+length/256) // Arithmetic on long numbers is slow, too.
	}
	return sizes.Times(elements(term), sizes.Element)
}

// wholeSize measures a value as if it were written out. It stops counting soon after the limit.
func wholeSize(term *ast.Term) int {
	size := ownSize(term)
	eachElement(term, func(element *ast.Term) (stop bool) {
		size += wholeSize(element)
		return size > sizes.Limit
	})
	if _, isObject := term.Value.(ast.Object); isObject {
		size += sizes.Map + sizes.Times(elements(term), sizes.Entry)
	}
	return size
}

// depth is how deep a value nests, and so how far its lines are indented.
func depth(term *ast.Term) int {
	if wholeSize(term) > sizes.Limit {
		return sizes.Endless
	}
	var levels func(*ast.Term) int
	levels = func(term *ast.Term) (deepest int) {
		eachElement(term, func(element *ast.Term) bool {
			deepest = max(deepest, levels(element))
			return false
		})
		return deepest + 1
	}
	return levels(term)
}

// eachElement visits a collection's elements, and an object's keys too, until visit says stop.
func eachElement(term *ast.Term, visit func(*ast.Term) (stop bool)) {
	switch value := term.Value.(type) {
	case *ast.Array:
		value.Until(visit)
	case ast.Set:
		value.Until(visit)
	case ast.Object:
		value.Until(func(key, element *ast.Term) bool { return visit(key) || visit(element) })
	}
}

func elementsOf(term *ast.Term) (all []*ast.Term) {
	eachElement(term, func(element *ast.Term) bool {
		all = append(all, element)
		return false
	})
	return all
}
