package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// statement is one report's results on one object, which exists or could not be read.
type statement struct {
	report *policyReport
	*subject
	// about names the object. object is its content, or nil if it was not read.
	about  finding.Resource
	object *snapshot.Object
	// item is what the report named, if that is not an object of the cluster.
	item string
}

func (s statement) isClusterWide() bool { return s.report.resource.Namespace == "" }

// place is where the statement's failures are seen.
func (s statement) place() finding.Sighting {
	return finding.Sighting{Kind: s.about.Kind, Item: s.item, ClusterWide: s.isClusterWide()}
}

// typeOf finds the type that a reference means. Without an apiVersion, a built-in kind goes first.
func typeOf(catalog *snapshot.Catalog, named reference) *snapshot.Type {
	if named.apiVersion != "" || named.kind == "" {
		return catalog.Kind(schema.FromAPIVersionAndKind(named.apiVersion, named.kind).Group, named.kind)
	}
	var found *snapshot.Type
	for _, t := range catalog.Types {
		if t.Kind == named.kind && (found == nil || strings.Count(t.Group, ".") < strings.Count(found.Group, ".")) {
			found = t
		}
	}
	return found
}

// locate works out which object a report is about. It gives a problem if the report may not cover
// that object, and false if the object is gone or is not scanned.
func locate(world *policy.World, report *policyReport, named *subject) (s statement, exists bool, problem string) {
	catalog, home := world.Snapshot.Catalog, report.resource.Namespace
	s = statement{report: report, subject: named}
	t := typeOf(catalog, named.reference)
	s.about = finding.Resource{APIVersion: named.apiVersion, Kind: named.kind, Namespace: cmp.Or(named.namespace, home), Name: named.name}
	if t != nil {
		s.about.APIVersion = t.WithVersion(t.Versions[0]).GroupVersion().String()
	}
	if t != nil && !t.Namespaced && named.name != "" {
		s.about.Namespace = ""
	}
	if home != "" && scopeOf(s.about) != home {
		return s, false, fmt.Sprintf("it is about %s, which is outside its namespace", s.about)
	}
	_, groupIsDown := catalog.FailedGroups[s.about.Group()]
	if named.name == "" || named.kind == "" || t == nil && catalog.HoldsReferenced && !groupIsDown {
		// A result that names no object is put on its namespace, or else on the report itself.
		s.item = strings.TrimSpace(named.kind + " " + named.name)
		if s.about.Namespace == "" {
			s.about = report.resource
			return s, len(world.Record.Namespaces) == 0, ""
		}
		s.about = finding.Resource{APIVersion: "v1", Kind: "Namespace", Name: s.about.Namespace}
	}
	if scanned := world.Record.Namespaces; len(scanned) > 0 && !slices.Contains(scanned, scopeOf(s.about)) {
		return s, false, ""
	}
	object, known := world.Find(schema.GroupKind{Group: s.about.Group(), Kind: s.about.Kind}, s.about.Namespace, s.about.Name)
	if object == nil {
		return s, !known, ""
	}
	s.object = object
	isNamesake := s.about.Name == named.name && s.item == "" && named.uid != "" && object.UID != "" && named.uid != object.UID
	return s, !isNamesake, ""
}

// scopeOf is the namespace that an object lies in, or that it is.
func scopeOf(r finding.Resource) string {
	if r.Kind == "Namespace" && r.Group() == "" {
		return r.Name
	}
	return r.Namespace
}

// reportedKinds lists the kinds that failing results name, and those that findings may be open on.
func reportedKinds(world *policy.World, reports []*policyReport) []schema.GroupKind {
	named := map[reference]bool{}
	for _, report := range reports {
		for _, s := range report.subjects {
			if slices.ContainsFunc(s.results, func(r result) bool { return r.outcome.isFinding() }) {
				named[reference{apiVersion: s.apiVersion, kind: s.kind}] = true
			}
		}
	}
	var kinds []schema.GroupKind
	for kind := range named {
		if t := typeOf(world.Snapshot.Catalog, kind); t != nil {
			kinds = append(kinds, t.GroupKind())
		}
	}
	for _, source := range world.Record.Intake.Sources {
		for _, example := range source.Examples {
			kinds = append(kinds, schema.GroupKind{Group: example.Group(), Kind: example.Kind})
		}
	}
	return append(kinds, world.Record.OpenKinds...)
}
