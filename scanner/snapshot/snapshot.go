// Package snapshot says what exists in a cluster or in files, and what could not be seen.
package snapshot

import (
	"context"
	"errors"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/kubeassay/assay/scanner/finding"
)

// ErrExcluded is the error of a table that the user chose not to read.
var ErrExcluded = errors.New("it is excluded from reading; name it with --include-resource")

// Source is a cluster or a set of files.
type Source interface {
	// Discover starts a scan: it returns a snapshot with a catalog and no tables.
	Discover(ctx context.Context) (*Snapshot, error)
	// Read adds a current table for each need. What cannot be read is a table with an error.
	Read(ctx context.Context, into *Snapshot, needs []Need)
	// Schema describes a kind. It returns the same pointer while the schema is the same.
	Schema(ctx context.Context, kind schema.GroupVersionKind) (*Schema, error)
}

// Schema is what it takes to change an object as the API server would.
type Schema struct {
	// Converter merges by the schema. It is nil where files do not hold the kind's CRD.
	Converter managedfields.TypeConverter
	// Custom has the defaults of a custom resource, and is nil for other kinds.
	Custom *structuralschema.Structural
}

// Need asks for the objects of one resource.
type Need struct {
	schema.GroupVersionResource
	// Namespace is empty for all of them. For Namespaces themselves it names the one to read.
	Namespace string
	// MetadataOnly asks for no more than each object's metadata, or for ConfigMaps, than what
	// TrimConfigMap leaves. A source that has whole objects at hand may give those.
	MetadataOnly bool
	// Summarizer asks for each object's Summary in place of its content. A source may give whole objects.
	Summarizer Summarizer
}

// Need asks for a version of the type in a namespace, which a cluster-scoped type ignores.
func (t *Type) Need(version, namespace string) Need {
	if !t.Namespaced && !t.IsNamespace() {
		namespace = ""
	}
	return Need{GroupVersionResource: t.WithVersion(version), Namespace: namespace}
}

// String is the subject of a gap in the need: "pods", or "deployments.apps in shop".
func (n Need) String() string {
	if n.Namespace == "" {
		return n.GroupResource().String()
	}
	return n.GroupResource().String() + " in " + n.Namespace
}

// Snapshot is one scan's view of a source.
type Snapshot struct {
	Catalog *Catalog
	Tables  map[Need]*Table
	// Gaps are parts of the source that could not be read at all, and might have held anything.
	Gaps     []finding.Gap
	Warnings []string
	// Unrendered become gaps, or not, once the policies are known.
	Unrendered []Unrendered
	// Repeats are the objects that an earlier part of a Divided source has too, and that are not counted again.
	Repeats map[*Object]bool
	// Skipped counts files and documents that are no Kubernetes objects.
	Skipped int
}

// Table returns the table that answers a need, or nil where nothing asked for it.
func (s *Snapshot) Table(need Need) *Table {
	if table := s.Tables[need]; table != nil {
		return table
	}
	if need.MetadataOnly {
		if whole := s.Table(Need{GroupVersionResource: need.GroupVersionResource, Namespace: need.Namespace}); whole != nil {
			return whole
		}
	}
	everywhere := need
	everywhere.Namespace = ""
	if table := s.Tables[everywhere]; table != nil || need.Summarizer == nil {
		return table
	}
	need.Summarizer = nil
	return s.Table(need)
}
