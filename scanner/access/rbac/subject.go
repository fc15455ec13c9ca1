package rbac

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubeassay/assay/scanner/finding"
)

// Subject is a User, a Group or a ServiceAccount.
type Subject struct{ Kind, Namespace, Name string }

// User is the User of that name.
func User(name string) Subject { return Subject{Kind: rbacv1.UserKind, Name: name} }

// Group is the Group of that name.
func Group(name string) Subject { return Subject{Kind: rbacv1.GroupKind, Name: name} }

// Account is the ServiceAccount of that name.
func Account(namespace, name string) Subject {
	return Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
}

// IsAccount reports whether the subject is a ServiceAccount.
func (s Subject) IsAccount() bool { return s.Kind == rbacv1.ServiceAccountKind }

// Identity gives the ServiceAccount for the User system:serviceaccount:NS:NAME, which is the same
// identity, and any other subject as it is.
func (s Subject) Identity() Subject {
	if s.Kind == rbacv1.UserKind {
		if namespace, name, err := serviceaccount.SplitUsername(s.Name); err == nil {
			return Account(namespace, name)
		}
	}
	return s
}

// Home is the namespace of an account, or of the group that holds one namespace's accounts. It is
// empty for any other subject.
func (s Subject) Home() string {
	namespace, found := strings.CutPrefix(s.Name, serviceaccount.ServiceAccountGroupPrefix)
	if found && s.Kind == rbacv1.GroupKind {
		return namespace
	}
	return s.Identity().Namespace
}

// Groups are those that the API server puts the subject in, or every member of it, whoever signs them in.
func (s Subject) Groups() []Subject {
	authenticated := Group(user.AllAuthenticated)
	accounts := Group(serviceaccount.AllServiceAccountsGroup)
	s = s.Identity()
	switch {
	case s.IsAccount():
		return []Subject{Group(serviceaccount.MakeNamespaceGroupName(s.Namespace)), accounts, authenticated}
	case s == User(user.Anonymous):
		return []Subject{Group(user.AllUnauthenticated)}
	case s == authenticated, s == Group(user.AllUnauthenticated):
		return nil
	case s.Kind == rbacv1.GroupKind && strings.HasPrefix(s.Name, serviceaccount.ServiceAccountGroupPrefix):
		return []Subject{accounts, authenticated}
	}
	return []Subject{authenticated}
}

// IsEveryone reports whether the subject holds every pod, everyone who is signed in, or everyone who is not.
func (s Subject) IsEveryone() bool {
	return s == Group(user.AllAuthenticated) || s == Group(serviceaccount.AllServiceAccountsGroup) ||
		s == Group(user.AllUnauthenticated) || s == User(user.Anonymous)
}

// IsMasters reports whether this is the group that the API server allows everything, bound or not.
func (s Subject) IsMasters() bool { return s == Group(user.SystemPrivilegedGroup) }

// IsKubernetes reports whether a User or Group is one that Kubernetes' own components, or kubeadm's
// administrator, sign in as. The prefix system: alone does not make it so.
func (s Subject) IsKubernetes() bool {
	switch s.Kind {
	case rbacv1.UserKind:
		return strings.HasPrefix(s.Name, "system:node:") || slices.Contains([]string{
			user.KubeControllerManager, user.KubeScheduler, user.KubeProxy, user.APIServerUser,
			"system:kube-apiserver", "kube-apiserver", "kube-apiserver-kubelet-client",
		}, s.Name)
	case rbacv1.GroupKind:
		return strings.HasPrefix(s.Name, "system:bootstrappers") ||
			slices.Contains([]string{user.SystemPrivilegedGroup, user.NodesGroup, user.MonitoringGroup, "kubeadm:cluster-admins"}, s.Name)
	}
	return false
}

// Resource names the subject in a report. A User or Group has no apiVersion.
func (s Subject) Resource() finding.Resource {
	r := finding.Resource{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
	if s.IsAccount() {
		r.APIVersion = "v1"
	}
	return r
}

// String gives "User ada" or "ServiceAccount shop/web".
func (s Subject) String() string { return s.Resource().String() }

// Compare orders subjects by kind, namespace and name.
func (s Subject) Compare(other Subject) int {
	return cmp.Or(cmp.Compare(s.Kind, other.Kind), cmp.Compare(s.Namespace, other.Namespace), cmp.Compare(s.Name, other.Name))
}
