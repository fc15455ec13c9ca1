package builtin_test

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/policy/builtin"
	"github.com/kubeassay/assay/scanner/policy/loader"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

// Each check has a file of objects in testdata. The label expect says whether one must pass or
// fail; those without it are only there to be looked up. The annotation items has a finding's items.
func examplesOf(c check) (string, []*unstructured.Unstructured) {
	text := string(must(os.ReadFile(path.Join("testdata", c.file))))
	return text, must(controlplane.Decode(text))
}

func findingsOf(result *finding.Result, c check) []*finding.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f *finding.Finding) bool { return f.Policy != c.name })
}

func wantVerdicts(t *testing.T, c check, examples []*unstructured.Unstructured, result *finding.Result, defaultNamespace string) {
	t.Helper()
	passes, broken := 0, map[string]bool{}
	for _, example := range examples {
		var found []*finding.Finding
		for _, f := range findingsOf(result, c) {
			r := f.Resource
			if r.Kind == example.GetKind() && r.Name == example.GetName() && (r.Namespace == "" || r.Namespace == cmp.Or(example.GetNamespace(), defaultNamespace)) {
				found = append(found, f)
			}
		}
		switch expect := example.GetLabels()["expect"]; {
		case expect == "":
		case expect == "pass" && len(found) == 0:
			passes++
		case expect == "fail" && len(found) == 1:
			broken[found[0].Rule] = true
			wantUsefulFinding(t, c, found[0])
			wantItems(t, c, example, found[0])
		default:
			t.Errorf("%s: %s %s should %s, and has %d findings", c.name, example.GetKind(), example.GetName(), expect, len(found))
		}
	}
	if passes == 0 || len(broken) < len(c.Spec.Rules) {
		t.Errorf("%s needs a passing example and a failing one for each rule; it has %d and %v", c.name, passes, broken)
	}
}

func wantUsefulFinding(t *testing.T, c check, f *finding.Finding) {
	t.Helper()
	if strings.HasPrefix(f.Message, "failed expression") || strings.Contains(f.Message, "hunter2") {
		t.Errorf("%s on %s has the message %q", c.name, f.Resource, f.Message)
	}
	if c.Spec.Rules[0].PatchExpression != "" && len(f.Patch) == 0 {
		t.Errorf("%s on %s has no patch that clears it", c.name, f.Resource)
	}
}

func wantItems(t *testing.T, c check, example *unstructured.Unstructured, f *finding.Finding) {
	t.Helper()
	want, given := example.GetAnnotations()["items"]
	got := strings.Join(f.Items, "; ")
	if given && got != want || strings.Contains(got, "hunter2") || strings.Contains(got, "(unknown)") {
		t.Errorf("%s on %s has the items %q, want %q", c.name, f.Resource, got, want)
	}
	if got == "" && c.Spec.Rules[0].ItemsExpression != "" {
		t.Errorf("%s on %s has no items", c.name, f.Resource)
	}
}

func TestExamplesInFiles(t *testing.T) {
	t.Parallel()
	for _, c := range checksOf(t, builtin.All) {
		text, examples := examplesOf(c)
		policies := allPacks()
		policies.Builtin, policies.Paths = nil, []string{c.file}
		if !c.Spec.RequiresCluster {
			wantVerdicts(t, c, examples, scan(t, fileSource(text), policies), "default")
			continue
		}
		result := scanAsItComes(t, fileSource(text), policies)
		if state := result.Policies[0].State; state != finding.NotAuditable || len(result.Findings) > 0 || len(result.Gaps) != 1 {
			t.Errorf("%s needs a cluster, yet on files it is %s with %d findings and the gaps %v", c.name, state, len(result.Findings), result.Gaps)
		}
	}
}

// All examples share one cluster, each check's in a namespace named after it.
func TestExamplesInACluster(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	// The API server keeps groups that end in k8s.io for definitions that say so.
	plane.MustApply(t, strings.ReplaceAll(customKinds(), ".k8s.io, }", ".k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}"))
	for _, c := range checksOf(t, builtin.All) {
		plane.MustApply(t, "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+c.name+"}")
		_, examples := examplesOf(c)
		for _, example := range examples {
			example.SetNamespace(cmp.Or(example.GetNamespace(), c.name))
			// kubectl leaves this on every object, and it is never stored.
			example.SetAnnotations(labels.Merge(example.GetAnnotations(), labels.Set{corev1.LastAppliedConfigAnnotation: "{}"}))
			plane.MustApply(t, string(must(example.MarshalJSON())))
		}
	}
	result := scanCluster(t, plane, allPacks())
	for _, c := range checksOf(t, builtin.All) {
		_, examples := examplesOf(c)
		wantVerdicts(t, c, examples, result, c.name)
	}
	wantTheSameFromStoredObjects(t, plane)
}

// wantTheSameFromStoredObjects allows gaps only to the checks that read the very values that are withheld.
func wantTheSameFromStoredObjects(t *testing.T, plane *controlplane.ControlPlane) {
	source := must(cluster.New(plane.Config, cluster.Options{}))
	defer source.Close()
	live, seen, err := scanner.New(source, must(loader.New(allPacks())), scanner.Options{}).ScanAndShow(t.Context(), scanner.Cluster{})
	if err != nil {
		t.Fatal(err)
	}
	later := scantest.ScanStored(t, seen, allPacks())
	var withGaps []string
	for _, gap := range later.Gaps {
		withGaps = append(withGaps, strings.TrimPrefix(gap.Subject, "policy "))
	}
	if want := []string{"configmap-credentials", "plain-credentials"}; !slices.Equal(withGaps, want) {
		t.Errorf("stored objects give the gaps %v, want only those of %q", later.Gaps, want)
	}
	for _, p := range live.Policies {
		lines := func(result *finding.Result) []string {
			return scantest.Lines(&finding.Result{Findings: findingsOf(result, check{name: p.Name})})
		}
		if !slices.Contains(withGaps, p.Name) && !slices.Equal(lines(live), lines(later)) {
			t.Errorf("stored objects give %q, and the cluster %q", lines(later), lines(live))
		}
	}
}

// customKinds defines those that the examples have.
func customKinds() string {
	return scantest.Join(
		scantest.CRD("argoproj.io", "v1alpha1", "Rollout", "rollouts", "Namespaced"),
		scantest.CRD("apps.openshift.io", "v1", "DeploymentConfig", "deploymentconfigs", "Namespaced"),
		scantest.CRD("serving.knative.dev", "v1", "Service", "services", "Namespaced"),
		scantest.CRD("keda.sh", "v1alpha1", "ScaledJob", "scaledjobs", "Namespaced"),
		scantest.CRD("apps.kruise.io", "v1alpha1", "CloneSet", "clonesets", "Namespaced"),
		scantest.CRD("cilium.io", "v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies", "Namespaced"),
		scantest.CRD("cilium.io", "v2", "CiliumClusterwideNetworkPolicy", "ciliumclusterwidenetworkpolicies", "Cluster"),
		scantest.CRD("crd.projectcalico.org", "v1", "NetworkPolicy", "networkpolicies", "Namespaced"),
		scantest.CRD("crd.projectcalico.org", "v1", "GlobalNetworkPolicy", "globalnetworkpolicies", "Cluster"),
		scantest.CRD("elbv2.k8s.aws", "v1beta1", "IngressClassParams", "ingressclassparams", "Cluster"),
		scantest.CRD("gateway.networking.k8s.io", "v1", "Gateway", "gateways", "Namespaced"),
		scantest.CRD("gateway.networking.k8s.io", "v1", "ListenerSet", "listenersets", "Namespaced"),
		scantest.CRD("gateway.networking.k8s.io", "v1", "HTTPRoute", "httproutes", "Namespaced"),
	)
}

func TestChecksAreDescribed(t *testing.T) {
	for _, c := range checksOf(t, builtin.All) {
		if path.Base(c.file) != c.name+".yaml" || c.Spec.Severity == "" || c.Spec.Description == "" || c.Spec.Remediation == "" {
			t.Errorf("%s needs its name as its file's, a severity, a description and a remediation", c.file)
		}
		if (c.Spec.Caution == "") != (c.Spec.Rules[0].PatchExpression == "") {
			t.Errorf("%s needs a caution if and only if it has a patch", c.file)
		}
	}
}

func TestUnknownPackIsRefused(t *testing.T) {
	if _, err := builtin.Select([]string{"rbac", "networks"}, 0); err == nil || !strings.Contains(err.Error(), `"networks"`) {
		t.Errorf("error = %v", err)
	}
}
