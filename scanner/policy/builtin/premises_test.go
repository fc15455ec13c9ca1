package builtin_test

import (
	"context"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubeassay/assay/internal/testing/controlplane"
)

const emptyName = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: empty-name}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get, list], resourceNames: [""]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: empty-name}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: empty-name}
subjects: [{kind: User, name: intern}]
`

// The checks that take resourceNames [""] as no limit rest on this.
func TestEmptyResourceNameMatchesARequestWithoutAName(t *testing.T) {
	t.Parallel()
	plane := controlplane.New(t)
	plane.MustApply(t, emptyName)
	allowed := func(verb, name string) bool {
		return must(plane.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "intern",
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Resource: "secrets", Name: name},
			},
		}, metav1.CreateOptions{})).Status.Allowed
	}
	// The authorizer learns of a new binding a moment later.
	if err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		return allowed("list", ""), nil
	}); err != nil {
		t.Errorf("listing all Secrets is refused: %v", err)
	}
	if allowed("get", "db") {
		t.Error("getting a Secret by name is allowed")
	}
}
