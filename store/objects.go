package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

// writeContents brings a cluster's stored objects and images up to date. Nil contents end them all.
// Last is what is stored now, or nil where that has to be read.
func (l *Lease) writeContents(ctx context.Context, tx pgx.Tx, last, contents *stored.Contents) error {
	var catalog []byte
	if contents == nil {
		contents = &stored.Contents{}
	} else {
		encoded, err := storableJSON(contents.Catalog)
		if err != nil {
			return err
		}
		catalog = encoded
	}
	batch := &pgx.Batch{}
	batch.Queue(`UPDATE assay.catalog SET until = $2 WHERE cluster_id = $1 AND until = 'infinity' AND catalog IS DISTINCT FROM $3::jsonb`,
		l.clusterID, l.At, catalog)
	batch.Queue(`
		INSERT INTO assay.catalog (cluster_id, since, catalog) SELECT $1, $2, $3::jsonb
		WHERE $3::jsonb IS NOT NULL AND NOT EXISTS (SELECT FROM assay.catalog WHERE cluster_id = $1 AND until = 'infinity')`,
		l.clusterID, l.At, catalog)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	if err := l.writeObjects(ctx, tx, last, contents.Records); err != nil {
		return err
	}
	return l.writeImages(ctx, tx, last, contents)
}

// storedReplicas gives the count of each record that holds now, by its digest.
func (l *Lease) storedReplicas(ctx context.Context, tx pgx.Tx, last *stored.Contents) (map[[16]byte]int32, error) {
	if last != nil {
		counts := make(map[[16]byte]int32, len(last.Records))
		for _, r := range last.Records {
			counts[r.Digest] = r.Replicas
		}
		return counts, nil
	}
	var digest [16]byte
	var replicas int32
	counts := map[[16]byte]int32{}
	return counts, forEach(ctx, tx, `SELECT digest, replicas FROM assay.object WHERE cluster_id = $1 AND until = 'infinity'`,
		[]any{l.clusterID}, []any{&digest, &replicas}, func() { counts[digest] = replicas })
}

func (l *Lease) writeObjects(ctx context.Context, tx pgx.Tx, last *stored.Contents, records []stored.Record) error {
	gone, err := l.storedReplicas(ctx, tx, last)
	if err != nil {
		return err
	}
	var added []stored.Record
	for _, r := range records {
		if gone[r.Digest] == r.Replicas {
			delete(gone, r.Digest)
		} else {
			added = append(added, r)
		}
	}
	if len(gone) > 0 {
		_, err := tx.Exec(ctx, `UPDATE assay.object SET until = $2 WHERE cluster_id = $1 AND until = 'infinity' AND digest = ANY ($3::uuid[])`,
			l.clusterID, l.At, slices.Collect(maps.Keys(gone)))
		if err != nil {
			return err
		}
	}
	return inChunks(ctx, tx, l, added, addObjects)
}

func addObjects(records []stored.Record) (string, pgx.NamedArgs) {
	return `
		INSERT INTO assay.object (cluster_id, since, kind, version, namespace, name, replicas, digest, body)
		SELECT @cluster, @at, * FROM unnest(@kind::text[], @version::text[], @namespace::text[], @name::text[], @replicas::int[], @digest::uuid[], @body::bytea[])`,
		pgx.NamedArgs{
			"kind":      mapped(records, func(r stored.Record) string { return storableName(r.Kind) }),
			"version":   mapped(records, func(r stored.Record) string { return storableName(r.Version) }),
			"namespace": mapped(records, func(r stored.Record) string { return storableName(r.Namespace) }),
			"name":      mapped(records, func(r stored.Record) string { return storableName(r.Name) }),
			"replicas":  mapped(records, func(r stored.Record) int32 { return r.Replicas }),
			"digest":    mapped(records, func(r stored.Record) [16]byte { return r.Digest }),
			"body":      mapped(records, func(r stored.Record) []byte { return r.Body }),
		}
}
