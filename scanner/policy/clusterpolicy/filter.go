package clusterpolicy

import (
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/policy/match"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// filter is one entry of a match or exclude block. All of its criteria must hold.
type filter struct {
	filterSpec
	kinds    []kindSelector
	criteria match.All
}

func (c *compiler) filter(path string, spec filterSpec, ofException bool) *filter {
	f := &filter{filterSpec: spec}
	path += ".resources"
	r := spec.Resources
	for _, written := range r.Kinds {
		kind := parseKind(written)
		if kind.kind == "" {
			c.failf(path+".kinds", "%q is none of Kind, version/Kind and group/version/Kind", written)
		}
		f.kinds = append(f.kinds, kind)
	}
	for _, operation := range r.Operations {
		if !slices.Contains([]string{"CREATE", "UPDATE", "DELETE", "CONNECT"}, operation) {
			c.failf(path+".operations", "%q is none of CREATE, UPDATE, DELETE and CONNECT", operation)
		}
	}
	if len(f.kinds) > 0 {
		f.add(nil, func(in *policy.Input) bool {
			return slices.ContainsFunc(f.kinds, func(k kindSelector) bool { return k.matches(in) })
		})
	}
	if len(r.Operations) > 0 && !ofException { // Kyverno passes over an exception's.
		f.add(nil, func(in *policy.Input) bool { return slices.Contains(r.Operations, string(in.Operation())) })
	}
	f.addNames(r)
	if len(r.Annotations) > 0 {
		f.add(annotationReads(r.Annotations), func(in *policy.Input) bool {
			return hasEntries(in, fields.Texts(in.Content(), "metadata", "annotations"), r.Annotations)
		})
	}
	c.fail("", f.addSelector(path+".selector", r.Selector))
	c.fail("", f.addNamespaceSelector(path+".namespaceSelector", r.NamespaceSelector, ofException))
	if len(spec.Subjects)+len(spec.Roles)+len(spec.ClusterRoles) > 0 {
		f.add(nil, f.hasUser)
	}
	return f
}

func (f *filter) add(reads *fields.Set, holds func(*policy.Input) bool) {
	f.criteria = append(f.criteria, match.Criterion{Reads: reads, Holds: func(in *policy.Input) (bool, error) { return holds(in), nil }})
}

func metadata(field string) *fields.Set {
	reads := &fields.Set{}
	reads.Field("metadata", field).Whole()
	return reads
}

func annotationReads(wanted map[string]string) *fields.Set {
	reads := &fields.Set{}
	for key := range wanted {
		if hasWildcard(key) {
			return metadata("annotations")
		}
		reads.Field("metadata", "annotations", key)
	}
	return reads
}

func (f *filter) addNames(r resourcesSpec) {
	if r.Name != "" {
		f.criteria = append(f.criteria, match.ByName("", func(name string) bool { return wildcard(r.Name, name) }))
	}
	if len(r.Names) > 0 {
		f.criteria = append(f.criteria, match.ByName("", func(name string) bool { return anyWildcard(r.Names, name) }))
	}
	if len(r.Namespaces) > 0 {
		// To Kyverno, a cluster-scoped object lies in a namespace with an empty name.
		f.add(metadata("namespace"), func(in *policy.Input) bool { return anyWildcard(r.Namespaces, in.RequestNamespace()) })
	}
}

// hasEntries reports whether each wanted key and value, which may have wildcards, match some entry.
func hasEntries(in *policy.Input, entries, wanted map[string]string) bool {
	meter := evaluatorOf(in)
	for wantedKey, wantedValue := range wanted {
		found := false
		for key, value := range entries {
			found = found || meteredWildcard(meter, wantedKey, key) && meteredWildcard(meter, wantedValue, value)
		}
		if !found {
			return false
		}
	}
	return true
}

// splitSelector takes the entries with wildcards out of a selector.
func splitSelector(selector *metav1.LabelSelector) (plain *metav1.LabelSelector, wild map[string]string) {
	plain = selector.DeepCopy()
	wild = maps.Clone(selector.MatchLabels)
	maps.DeleteFunc(plain.MatchLabels, func(key, value string) bool { return hasWildcard(key + value) })
	maps.DeleteFunc(wild, func(key, value string) bool { return !hasWildcard(key + value) })
	return plain, wild
}

func (f *filter) addSelector(path string, selector *metav1.LabelSelector) error {
	if selector == nil {
		return nil
	}
	plain, wild := splitSelector(selector)
	if len(wild) > 0 {
		f.add(metadata("labels"), func(in *policy.Input) bool { return hasEntries(in, in.Object.Labels, wild) })
	}
	return f.criteria.Labels("", path, plain)
}

// addNamespaceSelector follows Kyverno for what lies in no namespace. A Namespace never meets a
// policy's selector and always an exception's, and anything else counts as having no labels.
func (f *filter) addNamespaceSelector(path string, selector *metav1.LabelSelector, ofException bool) error {
	if selector == nil {
		return nil
	}
	plain, wild := splitSelector(selector)
	inNamespace := match.All{match.ByType("", func(t *snapshot.Type) bool { return t.Namespaced })}
	if err := inNamespace.NamespaceLabels("", path, plain); err != nil {
		return err
	}
	if len(wild) > 0 {
		inNamespace = append(inNamespace, match.Criterion{Reads: metadata("namespace"), NeedsNamespace: true, Holds: func(in *policy.Input) (bool, error) {
			own, err := match.LabelsOfNamespace(in)
			return hasEntries(in, own, wild), err
		}})
	}
	compiled, _ := metav1.LabelSelectorAsSelector(plain) // NamespaceLabels has accepted it.
	withoutLabels := len(wild) == 0 && compiled.Matches(labels.Set{})
	outside := match.ByType("", func(t *snapshot.Type) bool {
		if t.IsNamespace() {
			return ofException
		}
		return !t.Namespaced && withoutLabels
	})
	f.criteria = append(f.criteria, match.Any("", inNamespace, match.All{outside}))
	return nil
}

// hasUser is false for roles, which no AdmissionReview names.
func (f *filter) hasUser(in *policy.Input) bool {
	request := in.Object.Request()
	return request != nil && len(f.Roles)+len(f.ClusterRoles) == 0 &&
		slices.ContainsFunc(f.Subjects, func(subject rbacv1.Subject) bool { return isUser(subject, request.UserInfo) })
}

const serviceAccountPrefix = "system:serviceaccount:"

func isUser(subject rbacv1.Subject, user authenticationv1.UserInfo) bool {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		return wildcard(serviceAccountPrefix+subject.Namespace+":"+subject.Name, user.Username)
	case rbacv1.GroupKind:
		return slices.ContainsFunc(user.Groups, func(group string) bool { return wildcard(subject.Name, group) })
	}
	return subject.Kind == rbacv1.UserKind && wildcard(subject.Name, user.Username)
}

// onlyRequests names the operations or subresources that keep the filter from holding for any stored object.
func (f *filter) onlyRequests() []string {
	if operations := f.Resources.Operations; len(operations) > 0 && !slices.Contains(operations, "CREATE") {
		return operations
	}
	if slices.ContainsFunc(f.kinds, kindSelector.isStored) {
		return nil
	}
	return f.Resources.Kinds
}

// readVersion is empty for a type that the filter holds for no stored object of.
func (f *filter) readVersion(t *snapshot.Type, catalog *snapshot.Catalog) string {
	if len(f.onlyRequests()) > 0 {
		return ""
	}
	if len(f.kinds) == 0 {
		return t.Versions[0]
	}
	for _, kind := range f.kinds {
		if version := kind.readVersion(t, catalog); version != "" {
			return version
		}
	}
	return ""
}

// concerns reports whether the filter may name a kind of an API group. Kyverno lets a kind without a
// group be of any, but nobody means another Pod or Deployment than the built-in one.
func (f *filter) concerns(group string) bool {
	return len(f.kinds) == 0 || slices.ContainsFunc(f.kinds, func(k kindSelector) bool {
		if groups := builtInGroupsOf(k.kind); k.group == "*" && len(groups) > 0 {
			return slices.Contains(groups, group)
		}
		return wildcard(k.group, group)
	})
}

func builtInGroupsOf(kind string) []string {
	var groups []string
	for known := range scheme.Scheme.AllKnownTypes() {
		if known.Kind == kind {
			groups = append(groups, known.Group)
		}
	}
	return groups
}
