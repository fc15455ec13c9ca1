package loader

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// gathered is what one scan found of policies besides the files, and what it could not read.
type gathered struct {
	documents []*document.Document
	// lost has the gaps, warnings and unread marks of the set to be.
	lost policy.Set
}

func (g *gathered) lose(subject string, err error, policies, exceptions bool) {
	g.lost.Gaps = append(g.lost.Gaps, finding.Gap{Subject: subject, Reason: err.Error()})
	g.lost.Unread, g.lost.ExceptionsUnread = g.lost.Unread || policies, g.lost.ExceptionsUnread || exceptions
}

func (g *gathered) digest(given document.Batch) digest {
	hash := sha256.New()
	fmt.Fprint(hash, g.lost.Gaps, g.lost.Warnings, given.Problems)
	for _, d := range slices.Concat(given.Documents, g.documents) {
		fmt.Fprint(hash, d.Location)
		hash.Write(d.JSON)
	}
	return digest(hash.Sum(nil))
}

// gather reads the cluster's own policies and exceptions.
func (l *Loader) gather(ctx context.Context, source snapshot.Source, snap *snapshot.Snapshot, g *gathered) {
	var needs []snapshot.Need
	kinds := map[snapshot.Need]policy.Kind{}
	for _, kind := range l.ClusterKinds() {
		if reason, failed := snap.Catalog.FailedGroups[kind.Group]; failed {
			g.lose("API group "+kind.Group, errors.New(reason), !kind.Exception, kind.Exception)
		}
		for _, t := range snap.Catalog.Types {
			if t.Group == kind.Group && (t.Kind == kind.Kind || kind.Kind == "*") {
				need := t.Need(t.Versions[0], "")
				needs, kinds[need] = append(needs, need), kind
			}
		}
	}
	source.Read(ctx, snap, needs)
	known := l.fromCluster
	l.fromCluster = map[*snapshot.Object]*document.Document{}
	for _, need := range needs {
		table, kind := snap.Table(need), kinds[need]
		switch {
		case table.Err != nil && !l.options.Cluster: // Nothing is left unchecked, and nobody asked for them.
			g.lost.Warnings = append(g.lost.Warnings, fmt.Sprintf("the cluster's %s were not applied: %v", need, table.Err))
			g.lost.ExceptionsUnread = true
		case table.Err != nil:
			g.lose(need.String(), table.Err, !kind.Exception, kind.Exception)
		default:
			for _, object := range table.Objects {
				d, err := known[object], error(nil)
				if d == nil {
					d, err = documentOf(object)
				}
				if err != nil {
					g.lose(object.Resource().String(), err, true, true)
					continue
				}
				l.fromCluster[object], g.documents = d, append(g.documents, d)
			}
		}
	}
}

// documentOf drops what changes without the policy changing, such as a controller's status.
func documentOf(object *snapshot.Object) (*document.Document, error) {
	content, err := object.Content()
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	maps.DeleteFunc(fields.At[map[string]any](content, "metadata"), func(key string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations", "ownerReferences"}, key)
	})
	encoded, err := json.Marshal(content)
	return &document.Document{GroupVersionKind: object.GroupVersionKind(), Namespace: object.Namespace, Name: object.Name, JSON: encoded}, err
}
