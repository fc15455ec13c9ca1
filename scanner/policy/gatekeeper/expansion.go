package gatekeeper

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// expansion is an ExpansionTemplate. It makes an object from a part of another, such as a Pod from a Deployment's template.
type expansion struct {
	document  *document.Document
	applyTo   []applyTo
	source    []string
	generated schema.GroupVersionKind
	// action takes the place of the constraint's enforcement action, if it is set.
	action string
}

// applyTo knows no wildcards.
type applyTo struct {
	Groups   []string `json:"groups"`
	Versions []string `json:"versions"`
	Kinds    []string `json:"kinds"`
}

type expansionDocument struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            struct {
		ApplyTo           []applyTo               `json:"applyTo"`
		TemplateSource    string                  `json:"templateSource"`
		GeneratedGVK      metav1.GroupVersionKind `json:"generatedGVK"`
		EnforcementAction string                  `json:"enforcementAction"`
	} `json:"spec"`
	Status any `json:"status"`
}

// compileExpansions leaves out those that lie on a cycle, as Gatekeeper does.
func compileExpansions(documents []*document.Document) (valid []*expansion, faults []policy.Fault) {
	var all []*expansion
	for _, d := range documents {
		if e, err := compileExpansion(d); err != nil {
			faults = append(faults, policy.Fault{Document: d, Err: err})
		} else {
			all = append(all, e)
		}
	}
	for _, e := range all {
		if slices.Contains(leadingTo(all, e.appliesToType), e) {
			faults = append(faults, policy.Fault{Document: e.document, Err: document.Fieldf("spec.generatedGVK", "what it generates leads back to a kind that it applies to")})
		} else {
			valid = append(valid, e)
		}
	}
	return valid, faults
}

func compileExpansion(d *document.Document) (*expansion, error) {
	var given expansionDocument
	if err := policy.Decode(d, &given); err != nil {
		return nil, err
	}
	spec := given.Spec
	isIncomplete := func(a applyTo) bool { return len(a.Groups) == 0 || len(a.Versions) == 0 || len(a.Kinds) == 0 }
	switch {
	case len(spec.ApplyTo) == 0 || slices.ContainsFunc(spec.ApplyTo, isIncomplete):
		return nil, document.Fieldf("spec.applyTo", "it needs entries, each with groups, versions and kinds")
	case spec.TemplateSource == "":
		return nil, document.Fieldf("spec.templateSource", "it needs a path, such as spec.template")
	case spec.GeneratedGVK.Kind == "" || spec.GeneratedGVK.Version == "":
		return nil, document.Fieldf("spec.generatedGVK", "it needs a kind and a version")
	case !slices.Contains([]string{"", "deny", "dryrun", "warn"}, spec.EnforcementAction):
		return nil, document.Fieldf("spec.enforcementAction", "%q is none of deny, dryrun and warn", spec.EnforcementAction)
	}
	return &expansion{
		document: d, applyTo: spec.ApplyTo, source: strings.Split(spec.TemplateSource, "."),
		generated: schema.GroupVersionKind(spec.GeneratedGVK), action: spec.EnforcementAction,
	}, nil
}

// appliesTo takes an empty version for any.
func (e *expansion) appliesTo(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(e.applyTo, func(a applyTo) bool {
		return slices.Contains(a.Groups, kind.Group) && slices.Contains(a.Kinds, kind.Kind) && (kind.Version == "" || slices.Contains(a.Versions, kind.Version))
	})
}

// appliesToType is for a generated type, which has one version.
func (e *expansion) appliesToType(t *snapshot.Type) bool {
	return e.appliesTo(t.GroupKind().WithVersion(t.Versions[0]))
}

func (e *expansion) concerns(group string) bool {
	return slices.ContainsFunc(e.applyTo, func(a applyTo) bool { return slices.Contains(a.Groups, group) })
}

// leadingTo gives, in their order, the expansions that generate a wanted type or one that another of them expands.
func leadingTo(all []*expansion, wanted func(*snapshot.Type) bool) []*expansion {
	var found []*expansion
	for grown := true; grown; {
		grown = false
		for _, e := range all {
			t := e.generatedType(&snapshot.Type{})
			if !slices.Contains(found, e) && (wanted(t) || slices.ContainsFunc(found, func(next *expansion) bool { return next.appliesToType(t) })) {
				found = append(found, e)
				grown = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e *expansion) bool { return !slices.Contains(found, e) })
}

// generatedType has the scope of the type that it is made from, since its objects get the same namespace.
func (e *expansion) generatedType(from *snapshot.Type) *snapshot.Type {
	plural, _ := meta.UnsafeGuessKindToResource(e.generated)
	return &snapshot.Type{GroupResource: plural.GroupResource(), Kind: e.generated.Kind, Namespaced: from.Namespaced, Versions: []string{e.generated.Version}}
}

// addReads marks what is read of an object when so much is read of the one that it expands into.
func (e *expansion) addReads(reads, ofImplied *fields.Set) {
	reads.Field(e.source...).Add(ofImplied)
	if ofImplied.Reaches("metadata", "name") || ofImplied.Reaches("metadata", "ownerReferences") {
		reads.Field("metadata", "name")
	}
	if ofImplied.Reaches("metadata", "namespace") {
		reads.Field("metadata", "namespace")
	}
}

// expand makes the implied object, with the name and the owner that Gatekeeper gives it. With an error it has only those.
func (e *expansion) expand(in *policy.Input) (object *snapshot.Object, content map[string]any, err error) {
	from := in.Object
	source := fields.At[map[string]any](in.Content(), e.source...)
	if source == nil {
		err = fmt.Errorf("the object has nothing to expand at %s", strings.Join(e.source, "."))
	}
	object = &snapshot.Object{
		Type: e.generatedType(from.Type), Version: e.generated.Version, Namespace: from.Namespace,
		Name: strings.ToLower(from.Name + "-" + e.generated.Kind), Labels: fields.Texts(source, "metadata", "labels"),
	}
	metadata := map[string]any{}
	maps.Copy(metadata, fields.At[map[string]any](source, "metadata"))
	metadata["name"] = object.Name
	if object.Namespace != "" {
		metadata["namespace"] = object.Namespace
	}
	owner := map[string]any{"apiVersion": from.Resource().APIVersion, "kind": from.Type.Kind, "name": from.Name, "uid": ""}
	metadata["ownerReferences"] = append(slices.Clone(fields.At[[]any](metadata, "ownerReferences")), owner)
	content = map[string]any{}
	maps.Copy(content, source)
	content["apiVersion"], content["kind"] = e.generated.ToAPIVersionAndKind()
	content["metadata"] = metadata
	return object, content, err
}
