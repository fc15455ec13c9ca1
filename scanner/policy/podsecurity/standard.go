package podsecurity

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// levels are those that hold at once: a namespace's three, and baseline. Unused ones are zero.
type levels [4]api.LevelVersion

// capped makes "latest", and any version past the server's, mean what it means on that server.
func (l levels) capped(catalog *snapshot.Catalog) levels {
	minor := snapshot.LibraryMinor
	if catalog.Minor > 0 {
		minor = min(minor, catalog.Minor)
	}
	newest := api.MajorMinorVersion(1, minor)
	for i := range l {
		if newest.Older(l[i].Version) {
			l[i].Version = newest
		}
	}
	return l
}

// standard is what some levels ask for together.
type standard struct {
	checks []*check
	// skipped names the other rules.
	skipped []string
}

// check is a rule, with each version of the library's check that a level asks for. Neither an
// older nor a newer version is always the stricter.
type check struct {
	*rule
	versions []*checks.VersionedCheck
}

// run gives the result of the first version that the pod fails.
func (c *check) run(metadata *metav1.ObjectMeta, spec *corev1.PodSpec) checks.CheckResult {
	for _, version := range c.versions {
		result := version.CheckPod(metadata, spec)
		if !result.Allowed {
			return result
		}
	}
	return checks.CheckResult{Allowed: true}
}

// newSelector returns an evaluator whose checks judge nothing. Each gives its place in the library
// and that of its version, so that the library decides which of them apply at a level.
func newSelector() (checks.Evaluator, error) {
	all := checks.DefaultChecks()
	for i, check := range all {
		for k := range check.Versions {
			check.Versions[k].CheckPod = func(*metav1.ObjectMeta, *corev1.PodSpec) checks.CheckResult {
				return checks.CheckResult{ForbiddenReason: strconv.Itoa(i), ForbiddenDetail: strconv.Itoa(k)}
			}
		}
	}
	return checks.NewEvaluator(all, nil)
}

func (p *Policy) standardAt(asked levels) *standard {
	if known, found := p.standards.Load(asked); found {
		return known.(*standard)
	}
	s := &standard{}
	library := checks.DefaultChecks()
	for _, level := range asked {
		if level.Level != api.LevelBaseline && level.Level != api.LevelRestricted {
			continue
		}
		for _, selected := range p.selector.EvaluatePod(level, nil, nil) {
			i, _ := strconv.Atoi(selected.ForbiddenReason) // newSelector wrote both numbers.
			k, _ := strconv.Atoi(selected.ForbiddenDetail)
			s.add(p.rule(string(library[i].ID)), &library[i].Versions[k])
		}
	}
	s.mergeReplaced()
	for _, r := range p.rules {
		if s.find(r.Name) == nil {
			s.skipped = append(s.skipped, r.Name)
		}
	}
	p.standards.Store(asked, s)
	return s
}

func (s *standard) find(name string) *check {
	for _, c := range s.checks {
		if c.Name == name {
			return c
		}
	}
	return nil
}

func (s *standard) add(r *rule, version *checks.VersionedCheck) {
	c := s.find(r.Name)
	if c == nil {
		c = &check{rule: r}
		s.checks = append(s.checks, c)
	}
	if !slices.Contains(c.versions, version) {
		c.versions = append(c.versions, version)
	}
}

// mergeReplaced runs a baseline check under the name of the restricted one that replaces it, so that
// one fault is one finding. It must still run: restricted passes a Windows pod's capabilities.
func (s *standard) mergeReplaced() {
	for _, c := range slices.Clone(s.checks) {
		if replaced := s.find(c.Replaces); replaced != nil {
			c.versions = append(c.versions, replaced.versions...)
			s.checks = slices.DeleteFunc(s.checks, func(other *check) bool { return other == replaced })
		}
	}
}
