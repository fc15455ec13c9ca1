package upgrade_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	. "github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
)

func upgradeTo(version string) loader.Options {
	return loader.Options{Builtin: []string{"upgrade"}, TargetVersion: version}
}

func TestFilesAreJudgedByTheVersionThatTheyAreWrittenIn(t *testing.T) {
	node := func(name, kubelet string) string {
		return Object("v1", "Node", name, "status: {nodeInfo: {kubeletVersion: '"+kubelet+"'}}")
	}
	objects := []string{
		Object("policy/v1beta1", "PodDisruptionBudget", "old", ""), Object("policy/v1", "PodDisruptionBudget", "new", ""),
		Object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "old", ""),
		node("old", "v1.28.9-eks-5e0fdde"), node("joining", ""),
	}
	const budget = "removed-api PodDisruptionBudget default/old"
	Want(t, ScanWith(t, upgradeTo("1.24"), objects...))
	Want(t, ScanWith(t, upgradeTo("v1.31.2"), objects...), budget)
	result := ScanWith(t, upgradeTo("1.32"), objects...)
	Want(t, result, budget, "removed-api FlowSchema old", "node-version Node old")
	if !slices.ContainsFunc(result.Findings, func(f *finding.Finding) bool {
		return f.Message == "policy/v1beta1 is removed in Kubernetes 1.25; use policy/v1"
	}) {
		t.Error("no message names the release and the successor")
	}
	Want(t, ScanWith(t, upgradeTo(""), objects...), Lines(result)...)
}

func TestATargetMustBeARelease(t *testing.T) {
	for _, options := range []loader.Options{upgradeTo("36"), upgradeTo("2.1"), upgradeTo("next"), {Builtin: []string{"rbac"}, TargetVersion: "1.36"}} {
		if _, err := loader.New(options); err == nil || !strings.Contains(err.Error(), "--target-version") {
			t.Errorf("%+v gives the error %v", options, err)
		}
	}
}

func TestRemovalsAreThoseOfKubernetesOwnTypes(t *testing.T) {
	type lifecycle interface {
		APILifecycleRemoved() (major, minor int)
		APILifecycleReplacement() schema.GroupVersionKind
	}
	var objects []string
	want := map[string]string{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		object, _ := scheme.Scheme.New(kind)
		life, isRemoved := object.(lifecycle)
		_, hasMetadata := object.(interface{ GetName() string })
		// Reviews, evictions and scales are only ever requests.
		if !isRemoved || !hasMetadata || strings.HasSuffix(kind.Kind, "Review") || kind.Kind == "Eviction" || kind.Kind == "Scale" {
			continue
		}
		_, minor := life.APILifecycleRemoved()
		name := fmt.Sprint("n", len(objects))
		objects = append(objects, Object(kind.GroupVersion().String(), kind.Kind, name, ""))
		want[name] = fmt.Sprintf("%s is removed in Kubernetes 1.%d;", kind.GroupVersion(), minor)
	}
	result := ScanWith(t, upgradeTo(fmt.Sprint("1.", snapshot.LibraryMinor+9)), objects...)
	for _, f := range result.Findings {
		if strings.HasPrefix(f.Message, want[f.Resource.Name]) {
			delete(want, f.Resource.Name)
		}
	}
	if len(want) > 0 || len(objects) < 40 {
		t.Errorf("of %d kinds, these are not reported: %v\n%v", len(objects), want, objects)
	}
}

func TestAClusterIsJudgedByWhatClientsLastWrote(t *testing.T) {
	plane := controlplane.New(t, "--runtime-config=networking.k8s.io/v1beta1=true")
	source, err := cluster.New(plane.Config, cluster.Options{Watch: true})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	auditor := scanner.New(source, Loader(t, upgradeTo("1.37")), scanner.Options{})
	var result *finding.Result
	var seen *stored.Seen
	await := func(want ...string) {
		t.Helper()
		Eventually(t, func() error {
			var err error
			result, seen, err = auditor.ScanAndShow(t.Context(), scanner.Cluster{})
			if err == nil && (!slices.Equal(Lines(result), want) || len(result.Gaps) > 0) {
				return fmt.Errorf("findings %q, gaps %v", Lines(result), result.Gaps)
			}
			return err
		})
	}
	written := func(version, labels string) string {
		return Object("networking.k8s.io/"+version, "ServiceCIDR", "extra, labels: {"+labels+"}", "spec: {cidrs: [10.200.0.0/24]}")
	}
	await()
	plane.MustApply(t, written("v1beta1", ""))
	await("removed-api ServiceCIDR extra")
	if message := result.Findings[0].Message; !strings.Contains(message, "last wrote it as networking.k8s.io/v1beta1") {
		t.Errorf("the message is %q", message)
	}
	Want(t, ScanStored(t, seen, upgradeTo("1.37")), "removed-api ServiceCIDR extra")
	Want(t, ScanStored(t, seen, upgradeTo("")))
	plane.MustApply(t, written("v1", ""))
	await()
}
