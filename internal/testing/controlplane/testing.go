package controlplane

import (
	"context"
	"sync"
	"testing"
)

// New starts a control plane that one test has to itself, and stops it when the test ends.
func New(tb testing.TB, apiServerFlags ...string) *ControlPlane {
	tb.Helper()
	plane, err := Start(tb.Context(), Options{APIServerFlags: apiServerFlags})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(plane.Stop)
	return plane
}

// Shared is one control plane for all of a package's tests, since a start takes seconds:
//
//	var shared controlplane.Shared
//
//	func TestX(t *testing.T) { plane := shared.Get(t); ... }
//
// It starts on first use and ends with the test binary, so it needs no TestMain.
type Shared struct {
	Options Options

	once  sync.Once
	plane *ControlPlane
	err   error
}

// Get returns the running control plane, or fails the test.
func (s *Shared) Get(tb testing.TB) *ControlPlane {
	tb.Helper()
	s.once.Do(func() { s.plane, s.err = Start(context.Background(), s.Options) })
	if s.err != nil {
		tb.Fatal(s.err)
	}
	return s.plane
}

// MustApply is Apply, failing the test on an error.
func (c *ControlPlane) MustApply(tb testing.TB, text string) {
	tb.Helper()
	if err := c.Apply(context.WithoutCancel(tb.Context()), text); err != nil {
		tb.Fatal(err)
	}
}

// MustDelete is Delete, failing the test on an error. It works inside a Cleanup too.
func (c *ControlPlane) MustDelete(tb testing.TB, text string) {
	tb.Helper()
	if err := c.Delete(context.WithoutCancel(tb.Context()), text); err != nil {
		tb.Fatal(err)
	}
}
