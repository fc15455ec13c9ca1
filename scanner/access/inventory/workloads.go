package inventory

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	checks "k8s.io/pod-security-admission/policy"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// workloadReader reads what runs in each namespace, and reads a namespace again only if it changed.
type workloadReader struct {
	evaluator checks.Evaluator
	// catalog and mentioned are what all of last depends on.
	catalog   *snapshot.Catalog
	mentioned map[string]bool
	last      map[string]*namespaceReader
}

func (w *workloadReader) read(s *source, topOwner func(*snapshot.Object) finding.Resource, declared []*Namespace, i *Inventory) []*Namespace {
	if w.evaluator == nil {
		w.evaluator, _ = checks.NewEvaluator(checks.DefaultChecks(), nil) // It fails only for checks that are not valid.
	}
	mentioned := mentionedNames(i.Roles, mayBeGenerated)
	if w.catalog != s.Catalog || !maps.Equal(mentioned, w.mentioned) {
		w.catalog = s.Catalog
		w.mentioned = mentioned
		w.last = nil
	}
	readers := readersFor(s, declared, i)
	names := slices.Sorted(maps.Keys(readers))
	newest := api.MajorMinorVersion(1, cmp.Or(s.Catalog.Minor, snapshot.LibraryMinor))
	parallel.For(len(names), func(k int) {
		r := readers[names[k]]
		r.topOwner = topOwner
		r.mentioned = w.mentioned
		r.security = podSecurity{evaluator: w.evaluator, enforced: r.namespace.Enforced, newest: newest}
		r.read(w.last[names[k]])
	})
	var namespaces []*Namespace
	for _, name := range names {
		namespaces = append(namespaces, readers[name].namespace)
		s.gaps = append(s.gaps, readers[name].gaps...)
	}
	w.last = readers
	if len(s.gaps) > 0 {
		w.last = nil // An owner may have been unread.
	}
	return namespaces
}

// readersFor gives a reader for each namespace that exists or that an object lies in.
func readersFor(s *source, declared []*Namespace, i *Inventory) map[string]*namespaceReader {
	readers := map[string]*namespaceReader{}
	for _, namespace := range declared {
		readers[namespace.Name] = &namespaceReader{namespace: new(*namespace)}
	}
	readerOf := func(name string) *namespaceReader {
		if readers[name] == nil {
			readers[name] = &namespaceReader{namespace: newNamespace(name, nil)}
		}
		return readers[name]
	}
	for _, t := range WorkloadTypes(s.Catalog) {
		var r *namespaceReader
		for _, object := range s.objects(t) {
			if r == nil || r.namespace.Name != object.Namespace {
				r = readerOf(object.Namespace)
			}
			r.objects = append(r.objects, object)
		}
	}
	if s.Catalog.HoldsAll {
		return readers
	}
	for _, account := range i.Accounts {
		readerOf(account.Namespace)
	}
	for _, route := range i.Routes {
		readerOf(route.Namespace)
	}
	for _, binding := range i.Bindings {
		if binding.Namespace != "" {
			readerOf(binding.Namespace)
		}
		for _, subject := range binding.Subjects {
			if namespace := subject.Home(); namespace != "" {
				readerOf(namespace)
			}
		}
	}
	if len(readers) == 0 {
		readerOf(metav1.NamespaceDefault)
	}
	return readers
}

// mentionedNames gives the resourceNames of all rules that are about some resources.
func mentionedNames(roles []*rbac.Role, isAbout func(resource string) bool) map[string]bool {
	names := map[string]bool{}
	for _, role := range roles {
		for _, rule := range role.Rules {
			if len(rule.ResourceNames) > 0 && slices.ContainsFunc(rule.Resources, isAbout) {
				for _, name := range rule.ResourceNames {
					names[name] = true
				}
			}
		}
	}
	return names
}
