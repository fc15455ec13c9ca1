package snapshot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Type is one kind of object, in all the versions that it is served in.
type Type struct {
	schema.GroupResource
	Kind       string
	Namespaced bool
	// ShortNames are those that kubectl accepts.
	ShortNames []string
	// Versions has the preferred version first.
	Versions []string
	// SameInAllVersions is set where converting only changes apiVersion.
	SameInAllVersions bool
	// Guessed is set for a kind that is known only from its objects, and so may have more versions.
	Guessed bool
	// HoldsPods is set for a kind that assay does not know, where an object of it in files holds a pod template.
	HoldsPods bool
}

// GroupKind names the type by its kind.
func (t *Type) GroupKind() schema.GroupKind { return schema.GroupKind{Group: t.Group, Kind: t.Kind} }

// VersionOrPreferred returns the version if the type is served in it, and else the preferred one.
func (t *Type) VersionOrPreferred(version string) string {
	if slices.Contains(t.Versions, version) {
		return version
	}
	return t.Versions[0]
}

// AnswersTo reports whether a person could mean the type by a name, as they would with kubectl.
func (t *Type) AnswersTo(name string) bool {
	name, group, hasGroup := strings.Cut(strings.ToLower(name), ".")
	return (!hasGroup || group == t.Group) && (name == t.Resource || name == strings.ToLower(t.Kind) || slices.Contains(t.ShortNames, name))
}

// IsNamespace reports whether this is the core Namespace type.
func (t *Type) IsNamespace() bool { return t.Group == "" && t.Kind == "Namespace" }

// IsSecret reports whether this is the core Secret type.
func (t *Type) IsSecret() bool { return t.Group == "" && t.Kind == "Secret" }

// Catalog is what a source holds. A source returns the same pointer while nothing in it changes.
type Catalog struct {
	// Types is sorted by group and resource.
	Types []*Type
	// FailedGroups gives, for each API group that could not be discovered, the reason.
	FailedGroups map[string]string
	// Minor is the API server's minor version; it is 0 for files.
	Minor int
	// HasRequests is set where some objects came in AdmissionReviews.
	HasRequests bool
	Guarantees

	byKind     map[schema.GroupKind]*Type
	byResource map[schema.GroupResource]*Type
}

// Guarantees are what a source vouches for. Other code asks these, and never which source it is.
type Guarantees struct {
	// HoldsAll is set where an object that the source lacks does not exist in the cluster.
	HoldsAll bool
	// HoldsReferenced is set where the source has the Namespace, owner and kind that an object
	// names, if they exist. A folder of manifests usually leaves some of them out.
	HoldsReferenced bool
	// ConvertsVersions is set where an object can be read in every version of its type.
	ConvertsVersions bool
	// AppliesDefaults is set where objects have the API server's defaults.
	AppliesDefaults bool
	// PoliciesInForce is set where the policies among the objects are installed, and so are run.
	PoliciesInForce bool
	// Withholds is set where objects lack some of their values, and say which in Object.Withheld.
	Withholds bool
}

// VersionToRead is the version in which the source can give a type's objects, when one is asked for.
func (c *Catalog) VersionToRead(t *Type, version string) string {
	if c.ConvertsVersions {
		return version
	}
	return t.Versions[0]
}

// NewCatalog indexes types.
func NewCatalog(types []*Type, guarantees Guarantees) *Catalog {
	slices.SortFunc(types, func(a, b *Type) int { return strings.Compare(a.Group+"/"+a.Resource, b.Group+"/"+b.Resource) })
	c := &Catalog{Types: types, Guarantees: guarantees, byKind: map[schema.GroupKind]*Type{}, byResource: map[schema.GroupResource]*Type{}}
	for _, t := range types {
		c.byKind[t.GroupKind()], c.byResource[t.GroupResource] = t, t
	}
	return c
}

// Kind returns the type of that kind, or nil where it is not served.
func (c *Catalog) Kind(group, kind string) *Type {
	return c.byKind[schema.GroupKind{Group: group, Kind: kind}]
}

// Resource returns the type with that plural name, or nil where it is not served.
func (c *Catalog) Resource(name schema.GroupResource) *Type { return c.byResource[name] }

// LibraryMinor is the Kubernetes release that our API types come from. A newer server may send
// fields that they would drop. A test ties this to go.mod.
const LibraryMinor = 37

// HasStruct reports whether objects of a version of the type fit our API types whole.
func (c *Catalog) HasStruct(t *Type, version string) bool {
	return c.Minor <= LibraryMinor && scheme.Scheme.Recognizes(t.GroupKind().WithVersion(version))
}
