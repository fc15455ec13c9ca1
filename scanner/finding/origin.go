package finding

import (
	"strings"
	"time"
)

// Origin says where a finding came from, and so where its fix belongs. All of it is what clients
// say of themselves in an object's metadata: a manager is no authenticated user.
type Origin struct {
	// Manager and At are those of the change that brought the finding, from the managed fields.
	Manager string    `json:"manager,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Source is the Helm release, or the Argo CD or Flux object, that applies the object.
	Source Resource `json:"source,omitzero"`
}

// HelmRelease is the kind of a Source that Helm itself applies. No API has this kind; Flux's
// HelmRelease differs by having an apiVersion.
const HelmRelease = "HelmRelease"

// SourceText describes the source, as in "Helm release shop/cart". It is empty where there is none.
func (o Origin) SourceText() string {
	source := o.Source
	switch group := source.Group(); {
	case source.Name == "":
		return ""
	case strings.HasSuffix(group, "fluxcd.io"):
		source.Kind = "Flux " + source.Kind
	case group == "argoproj.io":
		source.Kind = "Argo CD " + source.Kind
	default:
		source.Kind = "Helm release"
	}
	return source.String()
}
