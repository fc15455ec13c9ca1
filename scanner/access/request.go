package access

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kubeassay/assay/scanner/access/rbac"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// ParseRequest reads a question as a person writes it, such as "create", "pods/exec".
func ParseRequest(verb, resource, name, namespace string) (rbac.Request, error) {
	request := rbac.Request{Verb: strings.ToLower(verb), Resource: rbac.ParseResource(resource), Name: name, Namespace: namespace}
	if request.Verb == "" || request.Resource.Resource+request.URL == "" {
		return request, errors.New("name a verb and a resource, such as: list secrets")
	}
	if strings.Contains(request.Subresource, ".") {
		return request, fmt.Errorf("%q: the group comes before the subresource, as in deployments.apps/scale", resource)
	}
	return request, nil
}

// AsServed completes a request as kubectl would, and gives it the namespace that the API server would.
func AsServed(catalog *snapshot.Catalog, request rbac.Request) (rbac.Request, []string) {
	resource := request.Resource
	resource.Subresource = ""
	// Users, groups and signers are cluster-scoped resources that only the authorizer knows.
	switch name := resource.String(); {
	case name == "signers", name == "signers.certificates.k8s.io":
		request.Group = "certificates.k8s.io"
		fallthrough
	case name == "users", name == "groups", request.URL != "":
		request.Namespace = ""
		return request, nil
	case strings.Contains(name, "*"):
		return request, nil
	}
	t := typeNamed(catalog, resource)
	if t == nil {
		return request, []string{fmt.Sprintf("%q is not a known resource, so it is taken as written; check its spelling and its group", resource)}
	}
	request.Group = t.Group
	request.Resource.Resource = t.Resource
	switch {
	case t.IsNamespace():
		request.Namespace = cmp.Or(request.Name, request.Namespace) // A Namespace lies in itself, so its RoleBindings count.
	case !t.Namespaced && !t.Guessed && request.Verb != "bind": // To bind a ClusterRole in a namespace is a right there.
		request.Namespace = ""
	}
	return request, nil
}

// typeNamed prefers the core group, then Kubernetes' other groups, to a custom resource of the same name.
func typeNamed(catalog *snapshot.Catalog, resource rbac.Resource) *snapshot.Type {
	rank := func(t *snapshot.Type) int {
		switch {
		case t.Group == "":
			return 0
		case t.Group == "extensions": // Files know this old group, which no server has served since 1.22.
			return 3
		case !strings.Contains(t.Group, ".") || strings.HasSuffix(t.Group, ".k8s.io"):
			return 1
		}
		return 2
	}
	var best *snapshot.Type
	for _, t := range catalog.Types {
		if t.AnswersTo(resource.String()) && (best == nil || rank(t) < rank(best)) {
			best = t
		}
	}
	return best
}
