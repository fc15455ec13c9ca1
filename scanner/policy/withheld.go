package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// WithheldFrom says why the verdict on a stored object cannot be known, or is nil where it can.
func (t *Target) WithheldFrom(object *snapshot.Object) error {
	for _, place := range object.Withheld {
		if t.MayReadKey == nil || len(place.Path) == 0 || !t.VerdictFields.ReadsFrom(place) || !t.MayReadKey(place.Path[len(place.Path)-1]) {
			continue
		}
		picked := &fields.Set{}
		picked.Field(place.Path...).Whole()
		return object.WithheldFrom(picked)
	}
	return object.WithheldFrom(cmp.Or(t.MayRead, t.VerdictFields))
}

// WithheldAmong is Object.WithheldFrom for all the objects that some answers hold.
func (w *World) WithheldAmong(answers []*Answer, reads *fields.Set) error {
	type key struct {
		answer *Answer
		reads  *fields.Set
	}
	if !w.Snapshot.Catalog.Withholds {
		return nil
	}
	for _, answer := range answers {
		err := Shared(w, key{answer, reads}, func() error {
			for _, object := range answer.objects {
				if err := object.WithheldFrom(reads); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WithheldGap is the gap of a policy or an exception that needs what was not stored.
func WithheldGap(subject string, err error) *finding.Gap {
	return &finding.Gap{Subject: subject, Reason: fmt.Sprintf("%v, and it may read that; judge it on the live cluster", err)}
}

// mayBeReplica is an error where a name that no stored pod has may have been a replica's.
func mayBeReplica(pods []*snapshot.Object, name string) error {
	if slices.ContainsFunc(pods, func(pod *snapshot.Object) bool { return pod.NameIsWithheld() && strings.HasPrefix(name, pod.Series()) }) {
		return fmt.Errorf("a policy looks one up by name, and the names of replicas are %w", snapshot.ErrNotStored)
	}
	return nil
}
