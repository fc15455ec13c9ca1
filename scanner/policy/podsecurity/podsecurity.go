// Package podsecurity judges pods and pod templates by the Pod Security Standards, with the API
// server's own checks.
package podsecurity

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/admission"
	"k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/scanner/decode"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// The policy's name and kind in reports.
const (
	Name = "pod-security"
	Kind = "PodSecurity"
)

// Policy is Pod Security at one level, or at each namespace's own.
type Policy struct {
	// level is empty where namespaces' labels decide.
	level   api.Level
	version api.Version
	// pinned is set where the user named the version.
	pinned bool
	config Config
	rules  []rule

	selector  checks.Evaluator
	standards sync.Map // levels to *standard
}

// New reads LEVEL[:VERSION], where the level is baseline, restricted or namespace.
func New(setting string, config Config) (*Policy, error) {
	level, version, pinned := strings.Cut(setting, ":")
	p := &Policy{level: api.Level(level), version: api.LatestVersion(), pinned: pinned, config: config, rules: rules()}
	switch level {
	case "namespace":
		p.level = ""
	case "baseline", "restricted":
	default:
		return nil, fmt.Errorf("%q is not a Pod Security level: use baseline, restricted or namespace", level)
	}
	var err error
	if pinned {
		if strings.HasPrefix(version, "1.") {
			version = "v" + version
		}
		p.version, err = api.ParseVersion(version)
		if err != nil {
			return nil, fmt.Errorf("%q is not a Pod Security version: use latest, or one like v1.34", version)
		}
	}
	p.linkOverrides()
	p.selector, err = newSelector()
	return p, err
}

// linkOverrides tells each restricted rule which baseline rule it stands in for.
func (p *Policy) linkOverrides() {
	for _, check := range checks.DefaultChecks() {
		latest := check.Versions[len(check.Versions)-1]
		p.rule(string(check.ID)).check = latest.CheckPod
		for _, overridden := range latest.OverrideCheckIDs {
			p.rule(string(check.ID)).Replaces = string(overridden)
		}
	}
}

func (p *Policy) rule(name string) *rule {
	return &p.rules[slices.IndexFunc(p.rules, func(r rule) bool { return r.Name == name })]
}

// Plan targets pods and every kind that holds a pod template.
func (p *Policy) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := policy.Plan{
		Policy:   finding.Policy{Name: Name, Kind: Kind, State: finding.Evaluated},
		Concerns: snapshot.IsWorkloadGroup,
	}
	if p.level == "" {
		plan.Lookups = policy.NamespaceLookup(catalog)
	} else {
		plan.Dormant = p.standardAt(levels{{Level: p.level, Version: p.version}}.capped(catalog)).skipped
	}
	for _, r := range p.rules {
		if !slices.Contains(plan.Dormant, r.Name) {
			plan.Rules = append(plan.Rules, r.Rule)
		}
	}
	plan.Targets = policy.Targets(catalog, workloadVersion, policy.NothingWithheld)
	return plan
}

func workloadVersion(t *snapshot.Type) string {
	if t.IsWorkload() || t.IsCustomWorkload() {
		return t.Versions[0]
	}
	return ""
}

// Judge gives a violation for each check that the pod or template fails.
func (p *Policy) Judge(in *policy.Input) policy.Verdict {
	if in.Object.Type.IsCustomWorkload() {
		return policy.JudgeEach(in.CustomPods(), func(custom snapshot.CustomPod) policy.Verdict {
			if custom.Err != nil {
				return policy.Failed(custom.Err)
			}
			return p.judgePod(in, custom.SpecPath, &custom.Template.ObjectMeta, &custom.Template.Spec)
		})
	}
	path, isWorkload := in.Object.Type.PodPath()
	if !isWorkload {
		return policy.Miss("kind: it describes no pods")
	}
	metadata, spec, err := podOf(in, path)
	if err != nil {
		return policy.Failed(err)
	}
	if spec == nil {
		return policy.Miss(policy.NoPodTemplate)
	}
	return p.judgePod(in, slices.Concat(path, []string{"spec"}), metadata, spec)
}

func (p *Policy) judgePod(in *policy.Input, specPath []string, metadata *metav1.ObjectMeta, spec *corev1.PodSpec) policy.Verdict {
	asked, err := p.levelsFor(in)
	if err != nil {
		return policy.Failed(err)
	}
	standard := p.standardAt(asked.capped(in.Catalog()))
	var verdict policy.Verdict
	if p.level == "" {
		verdict.Skipped = standard.skipped
	}
	for _, c := range standard.checks {
		result := c.run(metadata, spec)
		if result.Allowed {
			continue
		}
		r := c.rule
		violation := policy.Violation{
			Rule: r.Name, Result: finding.Fail, Message: message(r, result), Items: itemsOf(c, metadata, spec), Exception: p.config.exemption(in, spec),
		}
		if r.breaks != nil {
			violation.Controls = r.breaks(spec)
		}
		if r.Replaces != "" { // A stricter level must not make a fault look milder.
			if laxer := p.rule(r.Replaces); !laxer.check(metadata, spec).Allowed {
				violation.Severity = laxer.Severity
				violation.Controls = append(slices.Clip(r.Controls), laxer.ownControl())
			}
		}
		// A fix is for a pod, whose spec has that name.
		if path, last := specPath[:len(specPath)-1], specPath[len(specPath)-1]; r.fix != nil && last == "spec" {
			violation.Patch = patch.Under(patch.Pointer(path...), r.fix(pod{metadata, spec}))
		}
		verdict.Violations = append(verdict.Violations, violation)
	}
	return verdict
}

func message(r *rule, result checks.CheckResult) string {
	if r.detailSuffices || result.ForbiddenDetail == "" {
		return result.ForbiddenDetail
	}
	return result.ForbiddenReason + ": " + result.ForbiddenDetail
}

// podOf returns the pod or template. The spec is nil where a ReplicationController has none.
func podOf(in *policy.Input, path []string) (*metav1.ObjectMeta, *corev1.PodSpec, error) {
	if in.Object.Version == "v1" {
		typed, err := in.Typed()
		if err != nil {
			return nil, nil, err
		}
		return admission.DefaultPodSpecExtractor{}.ExtractPodSpec(typed)
	}
	// The library knows only today's versions, and old manifests hold the same template.
	content, err := snapshot.ContentOf(in.Decoded(), fields.Everything())
	if err != nil {
		return nil, nil, err
	}
	var template corev1.PodTemplateSpec
	err = decode.Content(fields.At[map[string]any](content, path...), &template)
	return &template.ObjectMeta, &template.Spec, err
}

// levelsFor returns the levels that hold for the object.
func (p *Policy) levelsFor(in *policy.Input) (levels, error) {
	if p.level != "" {
		return levels{{Level: p.level, Version: p.version}}, nil
	}
	namespace, err := in.Namespace()
	if err != nil {
		return levels{}, err
	}
	var labels map[string]string
	if namespace != nil {
		labels = namespace.Labels
	}
	asked := p.config.levelsOf(labels)
	if p.pinned {
		for i := range asked {
			asked[i].Version = p.version
		}
	}
	return asked, nil
}
