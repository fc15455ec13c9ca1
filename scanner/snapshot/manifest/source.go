// Package manifest makes a snapshot source of files, as if a server had stored them.
package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Options say how to read objects.
type Options struct {
	// AsWritten applies no defaults and no normalising.
	AsWritten bool
	// Whole says that the files stand for all of a cluster, so that what is absent does not exist.
	Whole bool
	// Definitions are CRDs that describe kinds but are not themselves scanned.
	Definitions []*document.Document
	// Unrendered is what the files would add if it could be rendered, and Exclusions may waive it.
	Unrendered []snapshot.Unrendered
	Exclusions snapshot.Exclusions
}

// Source holds the objects of some files. They are its whole world.
type Source struct {
	options   Options
	types     typeTable
	schemas   map[schema.GroupVersionKind]customSchema
	builtin   func() *snapshot.Schema
	tables    map[schema.GroupResource]*snapshot.Table
	empty     *snapshot.Table
	prototype snapshot.Snapshot
	parts     []snapshot.Source
}

// New turns documents into objects. What cannot be read becomes a gap.
func New(batch document.Batch, options Options) *Source {
	s := &Source{
		options: options, types: builtinTypes(), schemas: map[schema.GroupVersionKind]customSchema{},
		builtin: sync.OnceValue(func() *snapshot.Schema {
			return &snapshot.Schema{Converter: applyconfigurations.NewTypeConverter(scheme.Scheme)}
		}),
		tables: map[schema.GroupResource]*snapshot.Table{}, empty: &snapshot.Table{},
	}
	s.prototype.Skipped = batch.Skipped
	for _, problem := range batch.Problems {
		s.gap(problem.Location, problem.Err)
	}
	entries := s.entries(batch.Documents)
	s.learnTypes(entries)
	s.notePods(entries)
	guarantees := snapshot.Guarantees{HoldsAll: options.Whole, AppliesDefaults: !options.AsWritten}
	catalog := snapshot.NewCatalog(slices.Collect(maps.Values(s.types)), guarantees)
	s.prototype.Catalog = catalog

	objects := map[schema.GroupResource][]*snapshot.Object{}
	for i, made := range parallel.Map(entries, s.object) {
		for _, warning := range made.warnings {
			s.warn(entries[i].Location, warning)
		}
		if made.err != nil {
			s.gap(entries[i].Locate(made.err), fmt.Errorf("%s %s: %w", entries[i].Kind, entries[i].Name, made.err))
			continue
		}
		catalog.HasRequests = catalog.HasRequests || entries[i].request != nil
		objects[made.object.Type.GroupResource] = append(objects[made.object.Type.GroupResource], made.object)
	}
	for _, t := range catalog.Types {
		if list := objects[t.GroupResource]; list != nil {
			s.tables[t.GroupResource] = snapshot.NewTable(list, nil)
			s.warnOfRepeats(list)
		}
	}
	for _, u := range options.Unrendered {
		u.Excluded = !u.Resource.Empty() && options.Exclusions.Excludes(catalog, u.Resource)
		s.prototype.Unrendered = append(s.prototype.Unrendered, u)
	}
	s.divide()
	return s
}

// learnTypes takes custom kinds from their CRDs, or else from how their objects look.
func (s *Source) learnTypes(entries []entry) {
	crds := slices.Clone(s.options.Definitions)
	for _, e := range entries {
		if IsCRD(e.Document) {
			crds = append(crds, e.Document)
		}
	}
	for _, crd := range crds {
		if err := s.define(crd); err != nil {
			s.warn(crd.Location, fmt.Sprintf("the CRD %s gives no defaults: %v", crd.Name, err))
		}
	}
	defined := maps.Clone(s.types)
	for _, e := range entries {
		t := s.types.add(e.GroupVersionKind)
		if defined[t.GroupKind()] != nil {
			continue
		}
		t.Guessed, t.Namespaced = true, t.Namespaced || e.Namespace != "" || e.Group == "cluster.x-k8s.io"
		if e.request != nil && e.request.Resource.Resource != "" && e.request.SubResource == "" {
			t.Resource = e.request.Resource.Resource
		}
	}
}

func (s *Source) warnOfRepeats(sorted []*snapshot.Object) {
	for i := 1; i < len(sorted); i++ {
		a := sorted[i-1]
		b := sorted[i]
		if snapshot.Compare(a, b) == 0 && a.Request() == nil && b.Request() == nil && buildOf(a) == buildOf(b) {
			s.warn(b.Origin.Location, fmt.Sprintf("%s is also at %s; both are judged, and their findings merged", b.Resource(), document.Where(a.Origin.Location)))
		}
	}
}

func (s *Source) gap(at finding.Location, err error) {
	s.prototype.Gaps = append(s.prototype.Gaps, finding.Gap{Subject: document.Where(at), Reason: err.Error()})
}

func (s *Source) warn(at finding.Location, warning string) {
	s.prototype.Warnings = append(s.prototype.Warnings, document.Where(at)+": "+warning)
}

// Objects returns every object, by type, namespace and name.
func (s *Source) Objects() []*snapshot.Object {
	var objects []*snapshot.Object
	for _, t := range s.prototype.Catalog.Types {
		if table := s.tables[t.GroupResource]; table != nil {
			objects = append(objects, table.Objects...)
		}
	}
	return objects
}

// Discover returns the kinds that Kubernetes has and those that the files bring. Files that hold
// no object at all are an error, as that is a wrong path far more often than a clean result.
func (s *Source) Discover(context.Context) (*snapshot.Snapshot, error) {
	if len(s.tables) == 0 && len(s.prototype.Unrendered) == 0 {
		if gaps := s.prototype.Gaps; len(gaps) > 0 {
			return nil, fmt.Errorf("%s: %s", gaps[0].Subject, gaps[0].Reason)
		}
		return nil, fmt.Errorf("found no Kubernetes objects in the files (%d other files or documents were passed over)", s.prototype.Skipped)
	}
	snap := s.prototype
	snap.Tables = map[snapshot.Need]*snapshot.Table{}
	// Everything is read already, so all of it can name owners and counts as read.
	for resource, table := range s.tables {
		t := snap.Catalog.Resource(resource)
		snap.Tables[t.Need(t.Versions[0], "")] = table
	}
	return &snap, nil
}

// Read gives each need all objects of its resource, in the versions that they are written in.
func (s *Source) Read(_ context.Context, into *snapshot.Snapshot, needs []snapshot.Need) {
	for _, need := range needs {
		if into.Table(need) == nil {
			into.Tables[need] = s.empty
		}
	}
}

// Schema describes a built-in kind, or one whose CRD was given.
func (s *Source) Schema(_ context.Context, kind schema.GroupVersionKind) (*snapshot.Schema, error) {
	if custom, found := s.schemas[kind]; found {
		return custom.schema()
	}
	if scheme.Scheme.Recognizes(kind) {
		return s.builtin(), nil
	}
	return &snapshot.Schema{}, nil
}
