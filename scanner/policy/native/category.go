package native

import (
	"slices"

	"github.com/kubeassay/assay/scanner/access/netpolicy"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// category is kinds of several projects that do the same job.
type category struct {
	has      func(*snapshot.Catalog, *snapshot.Type) bool
	concerns func(group string) bool
}

func (m *matcher) addCategory(spec Match) error {
	switch spec.Category {
	case "":
		m.category = category{has: func(*snapshot.Catalog, *snapshot.Type) bool { return true }, concerns: func(string) bool { return true }}
	case "workloads":
		m.category = category{has: func(_ *snapshot.Catalog, t *snapshot.Type) bool { return t.RunsPods() }, concerns: snapshot.IsWorkloadGroup}
		m.All = append(m.All, match.ByType("category", (*snapshot.Type).RunsPods), match.Criterion{Miss: policy.NoPodTemplate, Holds: hasPodTemplate})
	case "networkPolicies":
		m.category = category{concerns: netpolicy.Concerns, has: func(catalog *snapshot.Catalog, t *snapshot.Type) bool {
			return netpolicy.IsPolicy(t) && slices.Contains(netpolicy.Types(catalog), t)
		}}
		m.All = append(m.All, match.ByType("category", netpolicy.IsPolicy))
	default:
		return document.Fieldf(matchPath+".category", "%q is neither workloads nor networkPolicies", spec.Category)
	}
	return nil
}

func hasPodTemplate(in *policy.Input) (bool, error) {
	return !in.Object.Type.IsCustomWorkload() || len(in.CustomPods()) > 0, nil
}

// concerns reports whether anything in an API group could match.
func (m *matcher) concerns(group string) bool {
	return m.types.Concerns(group) && m.category.concerns(group)
}

// versionsIn gives the version in which each type of a catalog is judged, which is empty where it is not.
func (m *matcher) versionsIn(catalog *snapshot.Catalog) func(*snapshot.Type) string {
	return func(t *snapshot.Type) string {
		if !m.category.has(catalog, t) {
			return ""
		}
		return m.types.ReadVersion(t)
	}
}
