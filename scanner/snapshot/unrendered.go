package snapshot

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
)

// Unrendered is something among the files that will put objects into a cluster, which are not known.
type Unrendered struct {
	finding.Gap
	// Resource is set for a HelmRelease or the like whose source is elsewhere. It is then a gap only
	// where workloads matter. Without one it is a chart or kustomization, and always a gap.
	Resource schema.GroupResource
	// Namespace is where its objects go, if that is known.
	Namespace string
	// Excluded is set where the user chose to do without what the resource deploys.
	Excluded bool
}

// Divided is a source whose objects cannot all be in one cluster, as with overlays for staging and
// for production. Each of its parts can, and is judged by itself.
type Divided interface {
	// Parts is empty where there is nothing to keep apart.
	Parts() []Source
}
