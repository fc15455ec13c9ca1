package deploy_test

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/policy/loader"
)

// podSpecs lists the pod specs of the release's workloads by their names.
func podSpecs(t *testing.T, namespace string) map[string]corev1.PodSpec {
	t.Helper()
	client, ctx, all, specs := shared.Get(t).Client, t.Context(), metav1.ListOptions{}, map[string]corev1.PodSpec{}
	for _, o := range must(client.AppsV1().Deployments(namespace).List(ctx, all)).Items {
		specs[o.Name] = o.Spec.Template.Spec
	}
	for _, o := range must(client.BatchV1().CronJobs(namespace).List(ctx, all)).Items {
		specs[o.Name] = o.Spec.JobTemplate.Spec.Template.Spec
	}
	for _, o := range must(client.AppsV1().StatefulSets(namespace).List(ctx, all)).Items {
		for _, claim := range o.Spec.VolumeClaimTemplates {
			o.Spec.Template.Spec.Volumes = append(o.Spec.Template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}})
		}
		specs[o.Name] = o.Spec.Template.Spec
	}
	return specs
}

// admitPods has the API server admit each workload's pod, in a namespace that enforces a level.
func admitPods(t *testing.T, namespace string, want int) {
	t.Helper()
	specs := podSpecs(t, namespace)
	if len(specs) != want {
		t.Fatalf("%d workloads, want %d", len(specs), want)
	}
	for name, spec := range specs {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
		if _, err := shared.Get(t).Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{"All"}}); err != nil {
			t.Error(err)
		}
	}
}

func TestPasswordOutlivesUpgradeAndUninstall(t *testing.T) {
	const namespace = "lifecycle"
	restrictedNamespace(t, namespace)
	install(t, namespace, "")
	password, token := secretValue(t, namespace, "assay-postgres", "password"), secretValue(t, namespace, "assay-token", "token")
	install(t, namespace, "{replicas: 2}")
	if secretValue(t, namespace, "assay-postgres", "password") != password || secretValue(t, namespace, "assay-token", "token") != token {
		t.Error("an upgrade changed a credential")
	}
	if err := shared.Get(t).Apply(t.Context(), render(t, namespace, "")); err == nil || !strings.Contains(err.Error(), "immutable") {
		t.Errorf("applying a fresh rendering, with another password, gave %v", err)
	}
	helm(t, namespace, "", "uninstall", "assay")
	install(t, namespace, "")
	if secretValue(t, namespace, "assay-postgres", "password") != password {
		t.Error("a reinstall changed the password of the volume that was kept")
	}
}

func TestAccountReadsPoliciesAndEveryBuiltInKindButSecrets(t *testing.T) {
	const namespace, user = "access", "system:serviceaccount:access:assay"
	plane, ctx := shared.Get(t), t.Context()
	restrictedNamespace(t, namespace)
	install(t, namespace, "")
	if err := plane.AwaitAccess(ctx, user, authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods"}, true); err != nil {
		t.Fatal(err)
	}
	for _, kind := range must(loader.New(loader.Options{Cluster: true})).ClusterKinds() {
		if !allowed(t, user, authorizationv1.ResourceAttributes{Verb: "watch", Group: kind.Group, Resource: kind.Resource}) {
			t.Errorf("the account cannot read the policy kind %s", kind.GroupKind)
		}
	}
	_, lists, err := plane.Client.Discovery().ServerGroupsAndResources()
	if err != nil {
		t.Fatal(err)
	}
	for _, list := range lists {
		group := must(schema.ParseGroupVersion(list.GroupVersion)).Group
		for _, resource := range list.APIResources {
			name, subresource, _ := strings.Cut(resource.Name, "/")
			readable := slices.Contains(resource.Verbs, "watch") && !slices.Contains([]string{"secrets", "events", "leases"}, name) && subresource == ""
			for _, verb := range resource.Verbs {
				got := allowed(t, user, authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: name, Subresource: subresource})
				if want := readable && slices.Contains([]string{"get", "list", "watch"}, verb); got != want {
					t.Errorf("%s %s.%s: allowed = %v", verb, resource.Name, group, got)
				}
			}
		}
	}
}

func allowed(t *testing.T, user string, request authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &request}}
	return must(shared.Get(t).Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})).Status.Allowed
}
