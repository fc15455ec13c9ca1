package rbac_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/kubeassay/assay/internal/testing/controlplane"
	"github.com/kubeassay/assay/scanner"
	"github.com/kubeassay/assay/scanner/access/inventory"
	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/snapshot/cluster"
)

var shared controlplane.Shared

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// dice draws from vocabularies so small that rules and requests often meet.
type dice struct{ *rand.Rand }

func (d dice) one(of ...string) string { return of[d.IntN(len(of))] }

func (d dice) some(of ...string) []string {
	drawn := []string{d.one(of...)}
	for d.IntN(2) == 0 {
		drawn = append(drawn, d.one(of...))
	}
	return drawn
}

func (d dice) rules(clusterScoped bool) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for range 1 + d.IntN(2) {
		rule := rbacv1.PolicyRule{Verbs: d.some("get", "list", "create", "patch", "*")}
		if clusterScoped && d.IntN(5) == 0 {
			rule.NonResourceURLs = d.some("/a", "/a/*", "/a/b", "/b*", "*")
		} else {
			rule.APIGroups = d.some("", "apps", "*")
			rule.Resources = d.some("pods", "pods/exec", "pods/*", "*/exec", "deployments", "deployments/scale", "*/scale", "*")
			if d.IntN(3) == 0 {
				rule.ResourceNames = d.some("", "x", "y", "*")
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (d dice) subject() rbac.Subject {
	switch d.IntN(8) {
	case 0:
		return rbac.User(d.one("system:serviceaccount:red:one", "system:serviceaccount:blue:two", "system:anonymous"))
	case 1:
		return rbac.Group(d.one("system:serviceaccounts:red", "system:serviceaccounts:blue", "system:unauthenticated"))
	case 2:
		return rbac.Group(d.one("ada", "ops", "dev"))
	case 3, 4:
		return rbac.User(d.one("ada", "bo", "one", "ops"))
	}
	return rbac.Account(d.one("red", "blue"), d.one("one", "two", "ada"))
}

func (d dice) subjects(namespace string) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for range 1 + d.IntN(2) {
		s := d.subject()
		if d.IntN(25) == 0 {
			s = rbac.Group(d.one("system:authenticated", "system:serviceaccounts"))
		}
		if s.Namespace == namespace && d.IntN(2) == 0 {
			s.Namespace = "" // It then defaults to the binding's.
		}
		subjects = append(subjects, rbacv1.Subject{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name})
	}
	return subjects
}

func (d dice) request() rbac.Request {
	request := rbac.Request{Verb: d.one("get", "list", "create", "patch", "delete")}
	if d.IntN(8) == 0 {
		request.URL = d.one("/a", "/a/b", "/a/c", "/bc", "/c")
		return request
	}
	request.Resource = rbac.Resource{Group: d.one("", "apps", "batch"), Resource: d.one("pods", "deployments"), Subresource: d.one("", "", "exec", "scale")}
	request.Namespace = d.one("", "red", "blue")
	request.Name = d.one("", "x", "y", "z")
	return request
}

// review signs a subject in as the API server's authenticators would.
func review(subject rbac.Subject, request rbac.Request) *authorizationv1.SubjectAccessReview {
	spec := authorizationv1.SubjectAccessReviewSpec{User: subject.Name, Groups: []string{"system:authenticated"}}
	account := func(namespace, name string) {
		spec.User = "system:serviceaccount:" + namespace + ":" + name
		spec.Groups = append(spec.Groups, "system:serviceaccounts", "system:serviceaccounts:"+namespace)
	}
	switch subject.Name {
	case "system:anonymous":
		spec.Groups = []string{"system:unauthenticated"}
	case "system:unauthenticated":
		spec.User = "somebody"
		spec.Groups = []string{subject.Name}
	case "system:serviceaccount:red:one":
		account("red", "one")
	case "system:serviceaccount:blue:two":
		account("blue", "two")
	case "system:serviceaccounts:red":
		account("red", "unbound")
	case "system:serviceaccounts:blue":
		account("blue", "unbound")
	default:
		if subject.Kind == "ServiceAccount" {
			account(subject.Namespace, subject.Name)
		}
		if subject.Kind == "Group" {
			spec.User = "somebody"
			spec.Groups = append(spec.Groups, subject.Name)
		}
	}
	if request.URL != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: request.Verb, Path: request.URL}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: request.Verb, Group: request.Group, Resource: request.Resource.Resource, Subresource: request.Subresource,
			Namespace: request.Namespace, Name: request.Name,
		}
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
}

// roll replaces the random roles and bindings, and returns once the authorizer knows the new ones.
func roll(t *testing.T, plane *controlplane.ControlPlane, d dice, round int) {
	ctx := t.Context()
	client := plane.Client.RbacV1()
	create := metav1.CreateOptions{}
	random := metav1.ListOptions{LabelSelector: "random"}
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Labels: map[string]string{"random": ""}}
	}
	failures := []error{
		client.ClusterRoles().DeleteCollection(ctx, metav1.DeleteOptions{}, random),
		client.ClusterRoleBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, random),
	}
	names := []string{"r0", "r1", "r2", "r3", "r4", "missing"}
	for _, name := range names[:5] {
		must(client.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta(name), Rules: d.rules(true)}, create))
		must(client.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta(name), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: d.one(names...)}, Subjects: d.subjects("none"),
		}, create))
	}
	for _, namespace := range []string{"red", "blue"} {
		failures = append(failures,
			client.Roles(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, random),
			client.RoleBindings(namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, random))
		for _, name := range names[:5] {
			must(client.Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta(name), Rules: d.rules(false)}, create))
			must(client.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: meta(name), RoleRef: rbacv1.RoleRef{Kind: d.one("Role", "ClusterRole"), Name: d.one(names...)}, Subjects: d.subjects(namespace),
			}, create))
		}
	}
	// The authorizer watches each of the four kinds in order, so the last of each shows that it has them all.
	last := fmt.Sprint("last", round)
	rule := func(verb string) []rbacv1.PolicyRule {
		return []rbacv1.PolicyRule{{Verbs: []string{verb}, APIGroups: []string{""}, Resources: []string{"marks"}}}
	}
	user := []rbacv1.Subject{{Kind: "User", Name: last}}
	must(client.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta(last), Rules: rule("get")}, create))
	must(client.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta(last), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: last}, Subjects: user}, create))
	must(client.Roles("red").Create(ctx, &rbacv1.Role{ObjectMeta: meta(last), Rules: rule("list")}, create))
	must(client.RoleBindings("red").Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta(last), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: last}, Subjects: user}, create))
	for _, verb := range []string{"get", "list"} {
		failures = append(failures, plane.AwaitAccess(ctx, last, authorizationv1.ResourceAttributes{Verb: verb, Resource: "marks", Namespace: "red"}, true))
	}
	for _, err := range failures {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func resolverOf(t *testing.T, plane *controlplane.ControlPlane) *rbac.Resolver {
	source := must(cluster.New(plane.Config, cluster.Options{}))
	defer source.Close()
	resolver, gaps := new(inventory.Reader).ReadRBAC(must(scanner.Read(t.Context(), source, scanner.Options{}, inventory.Lookups)).Snapshot)
	if len(gaps) > 0 {
		t.Fatal(gaps)
	}
	return resolver
}

func TestRandomRBACEqualsSubjectAccessReviews(t *testing.T) {
	plane := shared.Get(t)
	for _, name := range []string{"red", "blue"} {
		must(plane.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	}
	const rounds, requests = 10, 250
	allowed := 0
	for round := range rounds {
		d := dice{rand.New(rand.NewPCG(1, uint64(round)))}
		roll(t, plane, d, round)
		resolver := resolverOf(t, plane)
		for range requests {
			subject := d.subject()
			request := d.request()
			want := must(plane.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review(subject, request), metav1.CreateOptions{})).Status.Allowed
			listed := slices.ContainsFunc(resolver.WhoCan(request), func(h rbac.Holder) bool {
				return h.Identity() == subject.Identity() || slices.Contains(subject.Groups(), h.Subject)
			})
			if got := resolver.Allows(subject, request); got != want || listed != want {
				t.Errorf("round %d: %s, %+v: Allows says %v and WhoCan %v, but the server %v", round, subject, request, got, listed, want)
			}
			if want {
				allowed++
			}
		}
	}
	if total := rounds * requests; allowed < total/10 || allowed > total*9/10 {
		t.Errorf("%d of %d requests were allowed, which tests too little of one answer", allowed, total)
	}
}

func TestUserFacingRolesAreTheServers(t *testing.T) {
	server := resolverOf(t, shared.Get(t))
	known := rbac.NewRoles(rbac.UserFacingRoles())
	for _, role := range rbac.UserFacingRoles() {
		ours, theirs := known.Get(role.Ref).Rules, server.Get(role.Ref).Rules
		if covers, missing := validation.Covers(ours, theirs); !covers {
			t.Errorf("%s lacks %v", role.Name, missing)
		}
		if covers, extra := validation.Covers(theirs, ours); !covers || len(ours) == 0 {
			t.Errorf("%s has too much, or nothing: %v", role.Name, extra)
		}
	}
}

func TestANamedCreateNeedsARequestThatNamesTheObject(t *testing.T) {
	for _, c := range []struct {
		resource, verb string
		want           bool
	}{
		{"pods", "get", false},
		{"pods", "patch", true},
		{"pods", "update", false},
		{"clusterrolebindings.rbac.authorization.k8s.io", "update", true},
	} {
		all := []string{"*"}
		rules := rbac.Rules{{Verbs: []string{"create", c.verb}, APIGroups: all, Resources: all, ResourceNames: []string{"x"}}}
		if got := rules.Names("create", rbac.ParseResource(c.resource)).Has("x"); got != c.want {
			t.Errorf("create and %s on %s: %v, want %v", c.verb, c.resource, got, c.want)
		}
	}
}
