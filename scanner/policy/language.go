package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
)

// Language turns the documents of one policy language into policies.
type Language interface {
	// Kinds lists what the language's documents can be. The kind "*" is every kind of a group.
	Kinds() []Kind
	Assemble(Bundle) Assembly
}

// Kind is a kind of document that a language reads.
type Kind struct {
	schema.GroupKind
	Resource   string
	Namespaced bool
	// Exception is set for a kind that accepts findings and makes none.
	Exception bool
	// Universal is set for a kind that applies to the findings of every language, and so is read from a
	// cluster even where its policies are not.
	Universal bool
}

// Bundle is what a language assembles its policies from.
type Bundle struct {
	// Documents are of the language's own kinds. Those from a cluster have no file.
	Documents []*document.Document
	// Others are the documents in policy files that belong to no language, such as parameters.
	Others []*document.Document
	Now    time.Time
	// ExceptionNamespaces are where namespaced exceptions in a cluster count.
	ExceptionNamespaces []string
}

// Of returns the documents of one kind.
func (b Bundle) Of(kind string) []*document.Document {
	return slices.DeleteFunc(slices.Clone(b.Documents), func(d *document.Document) bool { return d.Kind != kind })
}

// Trusts reports whether an exception counts. In a cluster, a tenant could otherwise hide its findings.
func (b Bundle) Trusts(exception *document.Document) bool {
	return exception.File != "" || slices.Contains(b.ExceptionNamespaces, exception.Namespace)
}

// Assembly is a language's documents, sorted out.
type Assembly struct {
	Units      []Unit
	Exceptions []Exception
	// Listed are exceptions that the language's own policies apply.
	Listed []finding.ExceptionUse
	// Ignored counts exceptions outside the trusted namespaces.
	Ignored int
	// Used are those of Bundle.Others that the policies take in.
	Used []*document.Document
	// Faults are in documents that are no policies themselves.
	Faults []Fault
}

// ErrIncomplete marks the fault of a document whose other half is missing, such as a binding's policy.
var ErrIncomplete = errors.New("it is not among the policies")

// Fault is a document that is not valid.
type Fault struct {
	Document *document.Document
	Err      error
}

// Unit is one policy before it is compiled.
type Unit struct {
	Kind, Name string
	// Documents are all that the policy is made of, its own first. It is compiled again only when
	// one of them changes.
	Documents []*document.Document
	// Tenant is set for a policy of one namespace, whose faults leave the cluster's scan complete.
	Tenant  bool
	Compile func() (Policy, error)
}

// Listing is the unit of a policy that is named in reports but cannot be run.
func Listing(d *document.Document, state finding.State, reason string) Unit {
	listed := finding.Policy{Kind: d.Kind, Name: NameOf(d), State: state, Reason: reason}
	return Unit{Kind: listed.Kind, Name: listed.Name, Documents: []*document.Document{d}, Compile: func() (Policy, error) { return &Inert{listed}, nil }}
}

// Decode reads a policy into a struct. In a file an unknown field is a mistake. A cluster has
// checked its objects, and may know fields that we do not.
func Decode(d *document.Document, into any) error {
	if d.File == "" {
		return d.Decode(into)
	}
	return d.DecodeStrict(into)
}

// InDocument places an error in another of a unit's documents than its first.
func InDocument(d *document.Document, err error) error {
	located := &document.FieldError{In: d, Err: err}
	if field, ok := errors.AsType[*document.FieldError](err); ok {
		located.Path, located.Err = field.Path, field.Err
	}
	return fmt.Errorf("%s %s: %w", d.Kind, d.Name, located)
}

// NameOf gives a policy's name in reports: "namespace/name" for a namespaced one.
func NameOf(d *document.Document) string { return strings.TrimPrefix(d.Namespace+"/"+d.Name, "/") }

// SourceOf gives "file:line", or "cluster".
func SourceOf(d *document.Document) string {
	if d.File == "" {
		return finding.FromCluster
	}
	return document.Where(d.Location)
}

// Set is all the policies and exceptions of one scan. A loader returns the same pointer while
// nothing in it changes.
type Set struct {
	Policies   []Member
	Exceptions []Exception
	Listed     []finding.ExceptionUse
	Ignored    int
	Gaps       []finding.Gap
	Warnings   []string
	// Unread is set where a source of policies lay in a gap, so that a policy or binding which is
	// missing may still exist.
	Unread           bool
	UnreadExceptions finding.UnreadExceptions
	// Sources says where the policies come from.
	Sources finding.Audit
}

// Member is a policy and where it came from.
type Member struct {
	Policy
	// Kind and Name are set for a policy that comes from a document.
	Kind, Name string
	Source     string
	Tenant     bool
}
