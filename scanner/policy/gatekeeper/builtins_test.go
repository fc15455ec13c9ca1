package gatekeeper

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryBuiltinIsBoundedOrHarmless(t *testing.T) {
	bounds, harmless := builtinBounds(), strings.Fields(harmlessBuiltins)
	for _, builtin := range capabilities().Builtins {
		if (bounds[builtin.Name] != nil) == slices.Contains(harmless, builtin.Name) {
			t.Errorf("%s must be either in builtinBounds or in harmlessBuiltins", builtin.Name)
		}
	}
}

// Bounded is for the tests of memory, which scan and so cannot be in this package.
func Bounded() []string { return slices.Sorted(maps.Keys(builtinBounds())) }
