package scanner

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubeassay/assay/scanner/snapshot"
)

const helmNamespaceAnnotation = "meta.helm.sh/release-namespace"

// team is the team of a group's findings.
func (s *scan) team(g *group) string {
	team := s.labelledTeam(g)
	if team == "" && g.key.scope() == "" && g.head != nil {
		return s.inferredTeam(g.head)
	}
	return team
}

// labelledTeam reads the owner's labels, or its first member's where it was not read, and then the namespace's.
func (s *scan) labelledTeam(g *group) string {
	labelled := g.head
	if labelled == nil {
		labelled = g.members[0].object
	}
	return cmp.Or(s.teamLabel(labelled), s.teamLabel(g.namespace))
}

func (s *scan) teamLabel(object *snapshot.Object) string {
	for _, label := range s.options.TeamLabels {
		if object != nil && object.Labels[label] != "" {
			return object.Labels[label]
		}
	}
	return ""
}

func (s *scan) namespaceTeam(name string) string {
	return s.teamLabel(s.owners.find(namespaceKey(name)))
}

// inferredTeam gives a cluster-scoped object the team of its subjects, its holders or its Helm
// release, where those agree. A subject without a team, such as a user, leaves it to the release.
func (s *scan) inferredTeam(object *snapshot.Object) string {
	decoded, err := object.Decode()
	if err != nil {
		return ""
	}
	var teams []string
	for _, binding := range s.bindingsOf(object) {
		teams = append(teams, s.subjectTeams(binding)...)
	}
	release := ""
	if metadata, err := meta.Accessor(decoded); err == nil && metadata.GetAnnotations()[helmNamespaceAnnotation] != "" {
		release = s.namespaceTeam(metadata.GetAnnotations()[helmNamespaceAnnotation])
	}
	if release != "" {
		teams = append(slices.DeleteFunc(teams, func(team string) bool { return team == "" }), release)
	}
	if len(slices.Compact(teams)) == 1 {
		return teams[0]
	}
	return ""
}

// bindingsOf is a ClusterRoleBinding itself, or the bindings of a ClusterRole. RoleBindings count only
// where there are no others, since any tenant can make one, and must not take a role from its team.
func (s *scan) bindingsOf(object *snapshot.Object) []*snapshot.Object {
	if object.Type.Group != rbacv1.GroupName {
		return nil
	}
	if object.Type.Kind == "ClusterRoleBinding" {
		return []*snapshot.Object{object}
	}
	for _, kind := range []string{"ClusterRoleBinding", "RoleBinding"} {
		if table := s.owners.table(objectKey{group: rbacv1.GroupName, kind: kind}); table != nil {
			if bindings, _ := table.Find(byClusterRole{}, "", object.Name); len(bindings) > 0 { // The index never fails.
				return bindings
			}
		}
	}
	return nil
}

func (s *scan) subjectTeams(binding *snapshot.Object) (teams []string) {
	_, subjects := readBinding(binding)
	for _, subject := range subjects {
		namespace := ""
		switch subject.Kind {
		case rbacv1.ServiceAccountKind:
			namespace = cmp.Or(subject.Namespace, binding.Namespace)
		case rbacv1.UserKind:
			namespace, _, _ = serviceaccount.SplitUsername(subject.Name) // Any other user has no namespace.
		case rbacv1.GroupKind:
			if rest, found := strings.CutPrefix(subject.Name, serviceaccount.ServiceAccountGroupPrefix); found {
				namespace = rest
			}
		}
		teams = append(teams, s.namespaceTeam(namespace))
	}
	return teams
}

// readBinding gives nothing for an object that does not decode, which its policies report.
func readBinding(object *snapshot.Object) (rbacv1.RoleRef, []rbacv1.Subject) {
	decoded, err := object.Decode()
	if err == nil {
		decoded, _ = snapshot.Typed(decoded)
	}
	switch binding := decoded.(type) {
	case *rbacv1.ClusterRoleBinding:
		return binding.RoleRef, binding.Subjects
	case *rbacv1.RoleBinding:
		return binding.RoleRef, binding.Subjects
	}
	return rbacv1.RoleRef{}, nil
}

// byClusterRole files bindings under the ClusterRole that they grant.
type byClusterRole struct{}

func (byClusterRole) Build(bindings []*snapshot.Object) (map[string][]*snapshot.Object, error) {
	filed := map[string][]*snapshot.Object{}
	for _, binding := range bindings {
		if role, _ := readBinding(binding); role.Kind == "ClusterRole" {
			filed[role.Name] = append(filed[role.Name], binding)
		}
	}
	return filed, nil
}
