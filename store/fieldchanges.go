package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// ObjectChange is how a finding's object differed at one scan from the scan before.
type ObjectChange struct {
	// Created is set where the scan before had stored objects of this kind, and not this one.
	Created bool                 `json:"created,omitempty"`
	Fields  []stored.FieldChange `json:"fields,omitempty"`
	// Withheld is set where the object was written to, and no stored field shows how.
	Withheld bool `json:"withheld,omitempty"`
}

// addObjectChanges tells for each state at which the finding opened, grew or closed what changed in
// its object. The states are ones that the reader may see, so it shows no other team's object.
func (q *question) addObjectChanges(ctx context.Context, life []State) error {
	var moments []time.Time
	for _, s := range life {
		if s.isNews() {
			moments = append(moments, s.Since)
		}
		if s.isLast() {
			moments = append(moments, s.Until)
		}
	}
	if len(moments) == 0 {
		return nil
	}
	resource := life[0].Resource
	kind := schema.GroupKind{Group: resource.Group(), Kind: resource.Kind}.String()
	rows, _ := q.tx.Query(ctx, `
		SELECT `+objectColumns+` FROM assay_v1.stored_objects
		WHERE cluster_id = $1 AND kind = $2 AND namespace = $3 AND name = $4 AND (since = ANY ($5) OR until = ANY ($5))`,
		life[0].clusterID, kind, resource.Namespace, resource.Name, moments)
	versions, err := pgx.CollectRows(rows, scanObject)
	if err != nil || len(versions) == 0 {
		return err
	}
	// A new catalog may mean that the kind was first read then, so an object that appears with one need not be new.
	rows, _ = q.tx.Query(ctx, `SELECT since FROM assay_v1.stored_catalogs WHERE cluster_id = $1 AND since = ANY ($2)`, life[0].clusterID, moments)
	newCatalogs, err := pgx.CollectRows(rows, pgx.RowTo[time.Time])
	decoder := stored.NewDecoder()
	for i := range life {
		s := &life[i]
		if s.isNews() {
			s.Brought = changeAt(s.Since, versions, decoder, slices.ContainsFunc(newCatalogs, s.Since.Equal))
		}
		if s.isLast() {
			s.Ended = changeAt(s.Until, versions, decoder, true)
		}
	}
	return err
}

func (s *State) isNews() bool { return s.Since.Equal(s.OpenedAt) || len(s.NewItems) > 0 }

func (s *State) isLast() bool { return !s.Until.IsZero() && s.Until.Equal(s.ClosedAt) }

// changeAt is nil where the object did not change at that scan, or where that is not known.
func changeAt(at time.Time, versions []Dated[stored.Record], decoder *stored.Decoder, mayBeOlder bool) *ObjectChange {
	after := slices.IndexFunc(versions, func(v Dated[stored.Record]) bool { return v.Since.Equal(at) })
	if after < 0 {
		return nil
	}
	before := slices.IndexFunc(versions, func(v Dated[stored.Record]) bool {
		return v.Until.Equal(at) && v.Value.Version == versions[after].Value.Version
	})
	if before < 0 && mayBeOlder {
		return nil
	} else if before < 0 {
		return &ObjectChange{Created: true}
	}
	fields, err := decoder.Diff(versions[before].Value, versions[after].Value)
	if err != nil {
		return nil // The finding's own history is still worth showing.
	}
	return &ObjectChange{Fields: fields, Withheld: len(fields) == 0}
}
