// Package match is the one matcher of all policy languages: criteria that an object must meet,
// each with the reason for a miss and the fields that it reads.
package match

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Criterion is one condition on an object.
type Criterion struct {
	// Miss is the reason given for an object that does not meet it.
	Miss  string
	Reads *fields.Set
	// NeedsNamespace is set where Holds asks for the object's Namespace.
	NeedsNamespace bool
	Holds          func(in *policy.Input) (bool, error)
}

// All is criteria that must all hold.
type All []Criterion

// Check returns true for a match, and else the verdict. A criterion that misses outweighs one that
// could not be decided.
func (all All) Check(in *policy.Input) (policy.Verdict, bool) {
	missed, undecided := all.firstMiss(in)
	switch {
	case missed != nil:
		return policy.Miss(missed.Miss), false
	case undecided != nil:
		return policy.Failed(undecided), false
	}
	return policy.Verdict{}, true
}

// firstMiss gives a criterion that does not hold, or else the error of one that could not be decided.
func (all All) firstMiss(in *policy.Input) (missed *Criterion, undecided error) {
	known := in.Gap()
	for i := range all {
		holds, err := all[i].Holds(in)
		if err == nil && !holds {
			in.SetGap(known)
			return &all[i], nil
		}
		if undecided == nil {
			undecided = err
		}
	}
	return nil, undecided
}

// Reads is all that the criteria read of the object.
func (all All) Reads() *fields.Set {
	reads := &fields.Set{}
	for _, criterion := range all {
		reads.Add(criterion.Reads)
	}
	return reads
}

// Lookups is what a plan must list for the criteria.
func (all All) Lookups(catalog *snapshot.Catalog) []policy.Lookup {
	for _, criterion := range all {
		if criterion.NeedsNamespace {
			return policy.NamespaceLookup(catalog)
		}
	}
	return nil
}

// ByType is a criterion on the object's type, which reads nothing of the object.
func ByType(miss string, holds func(*snapshot.Type) bool) Criterion {
	return Criterion{Miss: miss, Holds: func(in *policy.Input) (bool, error) { return holds(in.Object.Type), nil }}
}

// ByName is a criterion on the object's name, or its generateName where it has none.
func ByName(miss string, holds func(string) bool) Criterion {
	return Criterion{Miss: miss, Reads: metadata("name"), Holds: func(in *policy.Input) (bool, error) { return holds(in.Object.Name), nil }}
}

// ByNamespace is a criterion on the namespace's name. A Namespace is judged by its own, and any
// other cluster-scoped object meets it.
func ByNamespace(miss string, holds func(string) bool) Criterion {
	return Criterion{Miss: miss, Reads: metadata("namespace"), Holds: func(in *policy.Input) (bool, error) {
		if in.Object.Type.IsNamespace() {
			return holds(in.Object.Name), nil
		}
		return in.Object.Namespace == "" || holds(in.Object.Namespace), nil
	}}
}

func metadata(path ...string) *fields.Set {
	reads := &fields.Set{}
	reads.Field("metadata").Field(path...)
	return reads
}

// requirements compiles a selector that stands at a path of its document. Nil selects everything.
func requirements(path string, selector *metav1.LabelSelector) (labels.Requirements, error) {
	if selector == nil {
		return nil, nil
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, &document.FieldError{Path: path, Err: err}
	}
	all, _ := compiled.Requirements()
	return all, nil
}

func meets(all labels.Requirements, set map[string]string) bool {
	for i := range all {
		if !all[i].Matches(labels.Set(set)) {
			return false
		}
	}
	return true
}

// Labels adds a selector on the object's labels. An owner that was not read never meets it.
func (all *All) Labels(miss, path string, selector *metav1.LabelSelector) error {
	required, err := requirements(path, selector)
	if len(required) == 0 {
		return err
	}
	reads := &fields.Set{}
	for _, requirement := range required {
		reads.Field("metadata", "labels", requirement.Key())
	}
	*all = append(*all, Criterion{Miss: miss, Reads: reads, Holds: func(in *policy.Input) (bool, error) {
		if in.Object.Unread {
			return false, nil
		}
		return meets(required, in.Object.Labels), nil
	}})
	return nil
}

// EitherLabels is Labels as admission applies it: the old object's labels may match instead.
func (all *All) EitherLabels(miss, path string, selector *metav1.LabelSelector) error {
	before := len(*all)
	if err := all.Labels(miss, path, selector); err != nil || len(*all) == before {
		return err
	}
	required, _ := requirements(path, selector)
	(*all)[before].Holds = func(in *policy.Input) (bool, error) {
		old := in.OldObject()
		return meets(required, in.Object.Labels) || old != nil && meets(required, fields.Texts(old, "metadata", "labels")), nil
	}
	return nil
}

// NamespaceLabels adds a selector on the labels of the object's Namespace. A Namespace is judged by
// its own, and any other cluster-scoped object meets it.
func (all *All) NamespaceLabels(miss, path string, selector *metav1.LabelSelector) error {
	required, err := requirements(path, selector)
	if len(required) == 0 {
		return err
	}
	var byName, byOthers labels.Requirements
	for _, requirement := range required {
		if requirement.Key() == corev1.LabelMetadataName {
			byName = append(byName, requirement)
		} else {
			byOthers = append(byOthers, requirement)
		}
	}
	named := ByNamespace(miss, func(name string) bool { return meets(byName, map[string]string{corev1.LabelMetadataName: name}) })
	*all = append(*all, Criterion{Miss: miss, Reads: named.Reads, NeedsNamespace: len(byOthers) > 0, Holds: func(in *policy.Input) (bool, error) {
		if holds, _ := named.Holds(in); !holds || len(byOthers) == 0 {
			return holds, nil
		}
		if in.Object.Namespace == "" {
			return !in.Object.Type.IsNamespace() || meets(byOthers, in.Object.Labels), nil
		}
		own, err := LabelsOfNamespace(in)
		return err == nil && meets(byOthers, own), err
	}})
	return nil
}

// LabelsOfNamespace gives the labels of the Namespace that the object lies in. One that files lack is a gap.
func LabelsOfNamespace(in *policy.Input) (map[string]string, error) {
	namespace, err := in.Namespace()
	switch {
	case err != nil || in.Object.Namespace == "":
		return nil, err
	case namespace == nil:
		return nil, in.Unknown("namespace "+in.Object.Namespace, "a policy selects on its labels, and the files do not hold it; add the Namespace with -f")
	}
	return namespace.Labels, nil
}
