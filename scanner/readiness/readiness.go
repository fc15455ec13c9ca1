// Package readiness works out the strictest Pod Security level that each namespace could enforce.
package readiness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/coverage"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/podsecurity"
	"github.com/kubeassay/assay/scanner/snapshot"
)

const enforceLabel = "pod-security.kubernetes.io/enforce"

// The levels, and Unknown for a namespace whose workloads were not all seen.
const (
	Privileged = "privileged"
	Baseline   = "baseline"
	Restricted = "restricted"
	Unknown    = "unknown"
)

// Report is the readiness of every scanned namespace.
type Report struct {
	Status     finding.Status `json:"status"`
	Namespaces []Namespace    `json:"namespaces"`
	Gaps       []finding.Gap  `json:"gaps"`
	Warnings   []string       `json:"warnings"`
}

// Namespace is the readiness of one namespace.
type Namespace struct {
	Name string `json:"name"`
	// Enforced is the level in its label, if it has one.
	Enforced string `json:"enforced"`
	// Ready is the strictest level that all its workloads meet.
	Ready string `json:"ready"`
	// Next is the level above Ready, and Blockers the workloads that fail it.
	Next     string    `json:"next,omitempty"`
	Blockers []Blocker `json:"blockers"`
	// Command enforces Ready, where that is stricter than what is enforced.
	Command string `json:"command,omitempty"`
}

// Blocker is a workload and the checks that it fails.
type Blocker struct {
	Resource finding.Resource `json:"resource"`
	Rules    []string         `json:"rules"`
}

// Options say what to assess.
type Options struct {
	Namespaces []string
	// Version is a Pod Security version; empty is the cluster's own.
	Version string
	Config  podsecurity.Config
}

// Assess judges every workload at both levels. AuditExceptions play no part, as they would not
// stop the API server from refusing a pod; its own exemptions do.
func Assess(ctx context.Context, source snapshot.Source, options Options) (*Report, error) {
	levels := &bothLevels{namespaces: options.Namespaces, enforced: map[string]string{}}
	for _, level := range []string{Baseline, Restricted} {
		setting := level
		if options.Version != "" {
			setting += ":" + options.Version
		}
		standards, err := podsecurity.New(setting, options.Config)
		if err != nil {
			return nil, err
		}
		levels.set.Policies = append(levels.set.Policies, policy.Member{Policy: &named{standards, level}})
	}
	result, err := scanner.New(source, levels, scanner.Options{Namespaces: options.Namespaces}).Scan(ctx, scanner.Cluster{})
	if err != nil {
		return nil, err
	}
	blockers := map[[2]string]map[finding.Resource][]string{} // by namespace and level
	for _, f := range result.Findings {
		key := [2]string{f.Resource.Namespace, f.Policy}
		if f.Exception != nil {
			continue
		}
		if blockers[key] == nil {
			blockers[key] = map[finding.Resource][]string{}
		}
		blockers[key][f.Resource] = append(blockers[key][f.Resource], f.Rule)
	}
	report := &Report{Namespaces: []Namespace{}, Gaps: result.Gaps, Warnings: result.Warnings}
	unseen := slices.ContainsFunc(result.Policies, func(p finding.Policy) bool { return p.Partial })
	for _, excluded := range result.Excluded {
		report.Gaps = append(report.Gaps, finding.Gap{Subject: excluded, Reason: snapshot.ErrExcluded.Error()})
	}
	report.Status = coverage.OfGaps(report.Gaps).Status
	for _, name := range slices.Sorted(maps.Keys(levels.enforced)) {
		report.Namespaces = append(report.Namespaces, assess(name, levels.enforced[name], blockers, unseen, options.Version))
	}
	return report, nil
}

func assess(name, enforced string, blockers map[[2]string]map[finding.Resource][]string, unseen bool, version string) Namespace {
	n := Namespace{Name: name, Enforced: enforced, Ready: Restricted, Blockers: []Blocker{}}
	if blockers[[2]string{name, Baseline}] != nil {
		n.Ready = Privileged
		n.Next = Baseline
	} else if blockers[[2]string{name, Restricted}] != nil {
		n.Ready = Baseline
		n.Next = Restricted
	}
	for resource, rules := range blockers[[2]string{name, n.Next}] {
		n.Blockers = append(n.Blockers, Blocker{resource, rules})
	}
	slices.SortFunc(n.Blockers, func(a, b Blocker) int { return strings.Compare(a.Resource.String(), b.Resource.String()) })
	if unseen && n.Ready != Privileged {
		n.Ready = Unknown
	}
	strictness := []string{Baseline, Restricted}
	if slices.Index(strictness, n.Ready) > slices.Index(strictness, enforced) && len(validation.IsDNS1123Label(name)) == 0 {
		n.Command = fmt.Sprintf("kubectl label --overwrite namespace %s %s=%s", name, enforceLabel, n.Ready)
		if version != "" {
			n.Command += " " + enforceLabel + "-version=" + version
		}
	}
	return n
}

// bothLevels is the policy set. Loading it also notes the namespaces, those without workloads too.
type bothLevels struct {
	set        policy.Set
	namespaces []string
	enforced   map[string]string
}

func (b *bothLevels) Load(ctx context.Context, source snapshot.Source, snap *snapshot.Snapshot, _ time.Time) (*policy.Set, error) {
	t := snap.Catalog.Kind("", "Namespace")
	if t == nil {
		return nil, errors.New("the server does not serve namespaces")
	}
	for _, table := range snap.Tables { // Files need not hold the Namespaces of their objects.
		for _, object := range table.Objects {
			if object.Type.IsWorkload() && (len(b.namespaces) == 0 || slices.Contains(b.namespaces, object.Namespace)) {
				b.enforced[object.Namespace] = ""
			}
		}
	}
	scopes := b.namespaces
	if len(scopes) == 0 {
		scopes = []string{""}
	}
	for _, scope := range scopes {
		need := t.Need("v1", scope)
		source.Read(ctx, snap, []snapshot.Need{need})
		table := snap.Table(need)
		if table.Err != nil && scope == "" {
			return nil, fmt.Errorf("namespaces: %w; or name them with -n", table.Err)
		} else if table.Err != nil {
			b.enforced[scope] = Unknown
		}
		for _, namespace := range table.Objects {
			if scope == "" || scope == namespace.Name {
				b.enforced[namespace.Name] = namespace.Labels[enforceLabel]
			}
		}
	}
	return &b.set, nil
}

// named lets one set hold Pod Security twice.
type named struct {
	policy.Policy
	name string
}

func (n *named) Plan(catalog *snapshot.Catalog) policy.Plan {
	plan := n.Policy.Plan(catalog)
	plan.Name = n.name
	return plan
}
