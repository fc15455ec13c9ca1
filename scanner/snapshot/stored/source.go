package stored

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/internal/parallel"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// mostObjects bounds what the replicas of one kind may add up to, as each cluster writes its own rows.
const mostObjects = 2_000_000

// Fetch gives the records of some kinds, each as in "Deployment.apps".
type Fetch func(ctx context.Context, kinds []string) ([]Record, error)

// Options are what a Source needs besides the catalog.
type Options struct {
	Fetch   Fetch
	Decoder *Decoder
	// Schemas describes kinds, since their schemas are not stored.
	Schemas snapshot.Source
	// Gaps are those of the whole snapshot, such as its age.
	Gaps []finding.Gap
}

// Source holds one cluster's objects as one scan saw them.
type Source struct {
	stored  Catalog
	catalog *snapshot.Catalog
	options Options
	// records has the kinds that have been fetched, and tables those that have been decoded.
	records map[string][]Record
	tables  map[schema.GroupVersionResource]*snapshot.Table
}

// New refuses a catalog that no scan would write.
func New(stored Catalog, options Options) (*Source, error) {
	if slices.ContainsFunc(stored.Types, func(t *snapshot.Type) bool { return t == nil || len(t.Versions) == 0 }) {
		return nil, errors.New("the stored list of kinds is damaged; the next scan writes it anew")
	}
	stored.Guarantees.Withholds = true
	catalog := snapshot.NewCatalog(slices.Clone(stored.Types), stored.Guarantees)
	catalog.FailedGroups = stored.FailedGroups
	catalog.Minor = stored.Minor
	return &Source{
		stored: stored, catalog: catalog, options: options,
		records: map[string][]Record{}, tables: map[schema.GroupVersionResource]*snapshot.Table{},
	}, nil
}

// Discover gives the kinds that the cluster served.
func (s *Source) Discover(context.Context) (*snapshot.Snapshot, error) {
	return &snapshot.Snapshot{Catalog: s.catalog, Tables: map[snapshot.Need]*snapshot.Table{}, Gaps: slices.Concat(s.options.Gaps, s.stored.Gaps)}, nil
}

// Schema describes a built-in kind, or one whose CRD the user gave.
func (s *Source) Schema(ctx context.Context, kind schema.GroupVersionKind) (*snapshot.Schema, error) {
	return s.options.Schemas.Schema(ctx, kind)
}

// Read gives each need the objects that were stored for it.
func (s *Source) Read(ctx context.Context, into *snapshot.Snapshot, needs []snapshot.Need) {
	needs = slices.DeleteFunc(slices.Clone(needs), func(need snapshot.Need) bool {
		return into.Tables[need] != nil || s.catalog.Resource(need.GroupResource()) == nil
	})
	failure := s.fetch(ctx, needs)
	for _, need := range needs {
		t := s.catalog.Resource(need.GroupResource())
		if failure != nil {
			into.Tables[need] = &snapshot.Table{Err: failure}
			continue
		}
		all := s.table(t, need.Version)
		table := &snapshot.Table{Objects: within(all.Objects, t, need), Departed: within(all.Departed, t, need), Err: all.Err}
		if err := s.stored.missing(t, need); err != nil {
			table.Err = err
		}
		into.Tables[need] = table
	}
}

func within(objects []*snapshot.Object, t *snapshot.Type, need snapshot.Need) []*snapshot.Object {
	if need.Namespace != "" && t.IsNamespace() {
		return slices.DeleteFunc(slices.Clone(objects), func(o *snapshot.Object) bool { return o.Name != need.Namespace })
	}
	return (&snapshot.Table{Objects: objects}).In(need.Namespace)
}

func (s *Source) fetch(ctx context.Context, needs []snapshot.Need) error {
	var kinds []string
	for _, need := range needs {
		kind := s.catalog.Resource(need.GroupResource()).GroupKind().String()
		if _, fetched := s.records[kind]; !fetched && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		return nil
	}
	records, err := s.options.Fetch(ctx, kinds)
	if err != nil {
		return fmt.Errorf("reading them from the database: %w", err)
	}
	for _, kind := range kinds {
		s.records[kind] = nil
	}
	for _, r := range records {
		s.records[r.Kind] = append(s.records[r.Kind], r)
	}
	return nil
}

// table has all objects of a version of a type. Replicas are one object, as often as there were pods.
func (s *Source) table(t *snapshot.Type, version string) *snapshot.Table {
	if table := s.tables[t.WithVersion(version)]; table != nil {
		return table
	}
	records := slices.DeleteFunc(slices.Clone(s.records[t.GroupKind().String()]), func(r Record) bool { return r.Version != version })
	// The order of the rows is chance, and among objects of one name it decides whose message is shown.
	// Objects that are made in the order in which they are judged also lie together in memory.
	slices.SortFunc(records, func(a, b Record) int {
		if a.Namespace != b.Namespace {
			return strings.Compare(a.Namespace, b.Namespace)
		}
		return cmp.Or(strings.Compare(a.Name, b.Name), bytes.Compare(a.Digest[:], b.Digest[:]))
	})
	var objects, departed []*snapshot.Object
	var failure error
	for i, d := range parallel.Map(records, func(r Record) decoded { return s.options.Decoder.decode(t, r) }) {
		switch r := records[i]; {
		case d.err != nil:
			failure = fmt.Errorf("the stored %s %s/%s is damaged: %w", t.Kind, r.Namespace, r.Name, d.err)
		case len(objects)+len(departed)+int(r.Replicas) > mostObjects:
			failure = fmt.Errorf("more than %d are stored", mostObjects)
		case d.departed:
			departed = append(departed, slices.Repeat([]*snapshot.Object{d.object}, int(r.Replicas))...)
		default:
			objects = append(objects, slices.Repeat([]*snapshot.Object{d.object}, int(r.Replicas))...)
		}
	}
	table := snapshot.NewTable(objects, failure)
	table.Departed = snapshot.NewTable(departed, nil).Objects
	s.tables[t.WithVersion(version)] = table
	return table
}
