package snapshot

import (
	"errors"
	"fmt"

	"github.com/kubeassay/assay/scanner/fields"
)

// ErrNotStored is in the error of whatever the database was not given to keep.
var ErrNotStored = errors.New("not stored")

// WithheldFrom says why some reads of the object have no answer, or is nil where they have one.
// Nil reads are all of the object.
func (o *Object) WithheldFrom(reads *fields.Set) error {
	for _, place := range o.Withheld {
		if reads == nil || reads.ReadsFrom(place) {
			return fmt.Errorf("%s of %s is %w", place, o.Type.GroupResource, ErrNotStored)
		}
	}
	return nil
}

// NameIsWithheld reports whether the object stands for a replica whose own name was not stored.
func (o *Object) NameIsWithheld() bool { return o.Withheld != nil && o.Name == o.Series()+AnyReplica }

// AnyReplica ends the name of a stored replica, in the place of what the API server made up.
const AnyReplica = "*"
