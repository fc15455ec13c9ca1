package loader

import (
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/builtin"
)

// sources says where the policies come from, for the record of the audit.
func (l *Loader) sources(members []policy.Member) finding.Audit {
	audit := finding.Audit{PodSecurity: l.options.PodSecurity, PodSecurityConfig: l.options.PodSecurityConfig != "", ClusterPolicies: l.options.Cluster}
	l.options.Intake.Describe(&audit)
	audit.TargetVersion = l.target.String()
	for _, pack := range builtin.Names() {
		if builtin.Selects(l.options.Builtin, pack) {
			audit.Packs = append(audit.Packs, pack)
		}
	}
	for _, member := range members {
		if member.Source != builtinSource && member.Source != finding.FromCluster {
			audit.FilePolicies = append(audit.FilePolicies, finding.QualifiedName(member.Kind, member.Name))
		}
	}
	slices.Sort(audit.FilePolicies)
	audit.FileExceptions = slices.ContainsFunc(l.given.Documents, func(d *document.Document) bool {
		_, kind, _ := l.languageOf(d.GroupKind())
		return kind.Exception
	})
	return audit
}

// misspelt returns the known kind that an unknown one was probably meant to be, or nil. A kind of
// the same name in an unrelated group is another project's, and no mistake.
func (l *Loader) misspelt(given schema.GroupKind) (meant *schema.GroupKind) {
	if given.Group == "admissionregistration.k8s.io" && scheme.Scheme.Recognizes(given.WithVersion("v1")) {
		return nil
	}
	fewest := math.MaxInt
	for _, language := range l.languages {
		for _, known := range language.Kinds() {
			if known.Kind == "*" {
				known.Kind = given.Kind
			}
			slips := levenshtein.ComputeDistance(strings.ToLower(given.Kind), strings.ToLower(known.Kind))
			// A long name that is right shows what was meant, even where the group is a neighbour's.
			if slips > 0 || len(known.Kind) < len("ValidatingPolicy") || !l.isNeighbour(given.Group) || known.Resource == "*" {
				slips += levenshtein.ComputeDistance(given.Group, known.Group)
			}
			mostSlips := 3
			if given.Group == known.Group {
				mostSlips = max(mostSlips, len(known.Kind)/3)
			}
			if slips <= mostSlips && slips < fewest {
				fewest = slips
				meant = &known.GroupKind
			}
		}
	}
	return meant
}

// isNeighbour reports whether an API group is one of Kubernetes' own, or of a policy language.
func (l *Loader) isNeighbour(group string) bool {
	return scheme.Scheme.IsGroupRegistered(group) || slices.ContainsFunc(l.languages, func(language policy.Language) bool {
		return slices.ContainsFunc(language.Kinds(), func(kind policy.Kind) bool { return kind.Group == group })
	})
}
