package scanner_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/internal/testing/testdb"
	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/server/recorder"
	"github.com/kubeassay/assay/store"
)

// picture is what a security team would read off the record.
type picture struct {
	status   finding.Status
	controls map[string]evidence.Status
	// active counts each policy's findings without an exception.
	active   map[string]int
	policies []string
}

func pictureOf(t *rapid.T, db *store.Store, cluster string) picture {
	ctx, filter := context.Background(), store.Filter{Clusters: []string{cluster}}
	library, err := evidence.Load()
	if err != nil {
		t.Fatal(err)
	}
	proof, err := library.Collect(ctx, db.Everything(), evidence.Request{Framework: "cis", Filter: filter})
	if err != nil {
		t.Fatal(err)
	}
	p := picture{status: proof.Status, controls: map[string]evidence.Status{}, active: map[string]int{}}
	for _, control := range proof.Clusters[0].Controls {
		p.controls[control.ID] = control.Status
	}
	for _, policy := range proof.Coverage.Clusters[0].Policies {
		p.policies = append(p.policies, policy.Name)
	}
	counts, err := db.Everything().Counts(ctx, filter, store.ByPolicy)
	if err != nil {
		t.Fatal(err)
	}
	for _, count := range counts {
		p.active[count.Key] = count.Open - count.Excepted
	}
	return p
}

// noBetterThan holds a picture to an earlier one. Without a history, what was never read cannot be counted.
func (p picture) noBetterThan(t *rapid.T, whole picture, hasHistory bool) {
	if p.status == finding.Complete && whole.status != finding.Complete {
		t.Fatalf("the status went from %s to complete", whole.status)
	}
	for id, was := range whole.controls {
		is := p.controls[id]
		good := was != evidence.Failed && slices.Index(evidence.Statuses(), is) > slices.Index(evidence.Statuses(), was) ||
			was == evidence.Failed && is != evidence.Failed && is != evidence.NotCovered
		if good || hasHistory && was == evidence.Failed && is != evidence.Failed {
			t.Fatalf("control %s went from %s to %s", id, was, is)
		}
	}
	for name, was := range whole.active {
		if p.active[name] < was && (hasHistory || p.status == finding.Complete) {
			t.Fatalf("%s went from %d findings to %d, with the status %s", name, was, p.active[name], p.status)
		}
	}
	if hasHistory && !slices.Equal(p.policies, whole.policies) {
		t.Fatalf("the policies went from %v to %v", whole.policies, p.policies)
	}
}

func TestWhatCannotBeReadNeverImprovesThePicture(t *testing.T) {
	db, file := testdb.Open(t, testdb.URL(t)), File(t, "")
	controlled := func(name, control, resource, expression string) string {
		return Validating(name+", annotations: {kubeassay.io/controls: 'cis:"+control+"'}", Rules("", resource), expression)
	}
	fromFile := Join(controlled("file", "5.2.3", "pods", "size(object.spec.containers) == 1"),
		Native("AuditException", "e", "policies: [pod-security], reason: r, permanent: true, match: {namespaceSelector: {matchLabels: {env: prod}}}"))
	installed := []string{
		Namespace("n0", "env: prod"), Namespace("n1", ""), controlled("installed", "5.2.5", "pods", "object.metadata.name != 'p1'"), Binding("b", "installed", ""),
		Workload("Deployment", "n0/cart, uid: cart", ""), Object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "b", "roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: u}]"),
	}
	Write(t, file, fromFile)
	policies := Loader(t, loader.Options{PodSecurity: "namespace", Builtin: []string{"all"}, Cluster: true, Paths: []string{file}})
	runs := 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		source := newMemory(slices.Concat(installed, rapid.SliceOfN(rapid.Custom(anyObject), 4, 10).Draw(t, "objects"))...)
		record := func(cluster string) picture {
			cluster = fmt.Sprint(cluster, runs)
			r := recorder.Recorder{Scanner: scanner.New(source, policies, scanner.Options{}), Identity: &recorder.Identity{Name: cluster}, Store: db}
			if _, _, err := r.Record(context.Background(), time.Time{}); err != nil {
				t.Fatal(err)
			}
			return pictureOf(t, db, cluster)
		}
		Write(t, file, fromFile)
		whole := record("known")
		for _, lost := range rapid.SliceOfN(rapid.SampledFrom(append(slices.Sorted(maps.Keys(source.read)), "file")), 1, 3).Draw(t, "unreadable") {
			source.broken[lost] = true
		}
		if source.broken["file"] {
			Write(t, file, "kind: [unclosed")
		}
		record("known").noBetterThan(t, whole, true)
		record("new").noBetterThan(t, whole, false)
	})
}
