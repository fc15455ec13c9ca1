package builtin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeassay/assay/internal/testing/scantest"
	"github.com/kubeassay/assay/scanner/policy/loader"
)

func TestARolesFindingNamesTheRightAndItsHolders(t *testing.T) {
	t.Parallel()
	const ofRBAC = "rbac.authorization.k8s.io/v1"
	part := scantest.Object(ofRBAC, "ClusterRole", "part, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}",
		"rules: [{apiGroups: [''], resources: [secrets], verbs: [list]}]")
	bind := func(kind, name, role, subject string) string {
		return scantest.Object(ofRBAC, kind, name, "roleRef: {kind: ClusterRole, name: "+role+"}, subjects: ["+subject+"]")
	}
	for _, c := range []struct {
		bindings, items []string
		message         string
	}{
		{nil, []string{"list secrets"}, "(list secrets); nobody holds it in these files"},
		{
			[]string{bind("ClusterRoleBinding", "direct", "part", "{kind: Group, name: ops}"), bind("RoleBinding", "shop/gathered", "admin", "{kind: ServiceAccount, name: ci}")},
			[]string{"Group ops", "ServiceAccount shop/ci in shop", "list secrets"}, "(list secrets); it is held by Group ops, ServiceAccount shop/ci in shop",
		},
	} {
		found := findingsOf(scantest.ScanWith(t, loader.Options{Builtin: []string{"rbac"}}, append(c.bindings, part)...), check{name: "read-secrets"})
		if len(found) != 1 {
			t.Fatalf("there are %d findings", len(found))
		}
		if f := found[0]; !slices.Equal(f.Items, c.items) || !strings.HasSuffix(f.Message, c.message) {
			t.Errorf("the finding says %q of %q, want %q of %q", f.Message, f.Items, c.message, c.items)
		}
	}
}
