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
	// set has the gaps, warnings and unread marks of the set to be.
	set policy.Set
	// unreadParts names, by language, a resource that its policies may be made of and that was not read.
	unreadParts map[int]string
}

func (g *gathered) addGap(subject string, err error) {
	g.set.Gaps = append(g.set.Gaps, finding.Gap{Subject: subject, Reason: err.Error()})
}

// loseKind notes that the cluster's documents of a kind could not be read.
func (l *Loader) loseKind(g *gathered, kind policy.Kind, subject string, err error) {
	g.addGap(subject, err)
	if kind.Exception {
		g.set.UnreadExceptions.Cluster = true
		return
	}
	language, _, _ := l.languageOf(kind.GroupKind)
	g.set.Unread = true
	g.unreadParts[language] = subject
}

func (g *gathered) digest(given document.Batch) digest {
	hash := sha256.New()
	fmt.Fprint(hash, g.set.Gaps, g.set.Warnings, given.Problems)
	for _, d := range slices.Concat(given.Documents, g.documents) {
		fmt.Fprint(hash, d.Location)
		hash.Write(d.JSON.Bytes())
	}
	return digest(hash.Sum(nil))
}

// gather reads the cluster's own policies and exceptions.
func (l *Loader) gather(ctx context.Context, source snapshot.Source, snap *snapshot.Snapshot, g *gathered) {
	var needs []snapshot.Need
	kinds := map[snapshot.Need]policy.Kind{}
	for _, kind := range l.ClusterKinds() {
		if reason, failed := snap.Catalog.FailedGroups[kind.Group]; failed {
			l.loseKind(g, kind, "API group "+kind.Group, errors.New(reason))
		}
		for _, t := range snap.Catalog.Types {
			if t.Group == kind.Group && (t.Kind == kind.Kind || kind.Kind == "*") {
				need := t.Need(t.Versions[0], "")
				needs = append(needs, need)
				kinds[need] = kind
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
			g.set.Warnings = append(g.set.Warnings, fmt.Sprintf("the cluster's %s were not applied: %v", need, table.Err))
			g.set.UnreadExceptions.Cluster = true
		case table.Err != nil:
			l.loseKind(g, kind, need.String(), table.Err)
		default:
			for _, object := range table.Objects {
				d, err := known[object], error(nil)
				if d == nil {
					d, err = documentOf(object)
				}
				if err != nil {
					l.loseKind(g, kind, object.Resource().String(), err)
					continue
				}
				l.fromCluster[object] = d
				g.documents = append(g.documents, d)
			}
		}
	}
}

// documentOf drops what changes without the policy changing, such as a controller's status.
func documentOf(object *snapshot.Object) (*document.Document, error) {
	// Without one of its values, a stored policy would give other verdicts than the real one.
	definition := &fields.Set{}
	definition.Field("spec").Whole()
	if err := object.WithheldFrom(definition); err != nil {
		return nil, fmt.Errorf("%w, as it may be a credential; give the policy with -p", err)
	}
	content, err := object.Content()
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	maps.DeleteFunc(fields.At[map[string]any](content, "metadata"), func(key string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations", "ownerReferences"}, key)
	})
	encoded, err := json.Marshal(content)
	return &document.Document{GroupVersionKind: object.GroupVersionKind(), Namespace: object.Namespace, Name: object.Name, JSON: document.PackJSON(encoded)}, err
}
