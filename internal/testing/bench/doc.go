// Package bench measures assay beside its peers, as ratios within one run. docs/performance.md has
// the method and the figures.
//
// BENCH_POLICIES names a folder with vap.yaml, gatekeeper.yaml, kyverno.yaml and kyverno-cpol.yaml; the
// default is examples/policies. BENCH_PODS sets the size, 10,000 by default. A peer is used where its program
// is on PATH.
package bench
