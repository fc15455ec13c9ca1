package scanner

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubeassay/assay/scanner/snapshot"
	"github.com/kubeassay/assay/scanner/snapshot/stored"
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
		labelled = cmp.Or(g.objects()...)
	}
	return cmp.Or(s.teamLabel(labelled), s.teamLabel(g.namespace))
}

// ownersWithTeams gives the top owners of a table's workloads in turn.
func (s *scan) ownersWithTeams() func(*snapshot.Object) stored.Owner {
	topOf := s.owners.walk()
	var last stored.Owner
	var lastKey objectKey
	return func(object *snapshot.Object) stored.Owner {
		top := topOf(object)
		if top.key != lastKey {
			lastKey = top.key
			last = stored.Owner{Resource: top.resource(), Team: cmp.Or(s.teamLabel(cmp.Or(top.head, object)), s.namespaceTeam(top.key.namespace))}
		}
		last.IsAbove = top.head != object && top.key != keyOf(object)
		return last
	}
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

// inferredTeam gives a cluster-scoped object the team of its subjects, its holders and its Helm
// release, if those agree. A subject without a team, such as a user, is ignored only if the release has one.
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
