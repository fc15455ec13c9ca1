package scanner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// addOrigins notes on each of a group's findings which manager caused it, and what applies its object. The
// evidence is in the order of the findings.
func (g *group) addOrigins(ordered []*evidence) {
	if g.head == nil {
		return
	}
	source := SourceOf(g.head)
	authors := authorsOf(g.head)
	for i, e := range ordered {
		f := g.findings[i]
		f.Origin.Source = source
		// A path, or a finding that only pods have, does not come from the owner's own fields.
		if len(authors) == 0 || !e.inTemplate || f.Path != nil {
			continue
		}
		slot, _, v := e.chosen()
		changes := f.Patch
		if changes == nil && e.row.object == g.head {
			changes = v.Patch
		}
		author := likeliestAuthor(authors, changes, slot.target.VerdictFields)
		f.Origin.Manager = author.Name
		if author.At != 0 {
			f.Origin.At = time.Unix(author.At, 0).UTC()
		}
	}
}

// author is a manager and the paths of the fields that it owns.
type author struct {
	snapshot.Manager
	owned [][]string
}

func authorsOf(object *snapshot.Object) []author {
	var authors []author
	for _, manager := range object.Managers {
		authors = append(authors, author{manager, manager.Owned()})
	}
	return authors
}

// likeliestAuthor takes the manager whose fields lie nearest to what the fix changes. Without a fix
// it takes one that owns something that the policy reads. Of equals it takes the last to write.
func likeliestAuthor(authors []author, fix []finding.Operation, reads *fields.Set) author {
	nearness := func(a author) int {
		nearest := 0
		for _, path := range a.owned {
			for _, operation := range fix {
				nearest = max(nearest, sharedSteps(path, patch.Keys(operation.Path)))
			}
			if len(fix) == 0 && reads.Reaches(path...) {
				return 1
			}
		}
		if len(fix) == 0 && reads == nil {
			return len(a.owned)
		}
		return nearest
	}
	return slices.MaxFunc(authors, func(a, b author) int {
		return cmp.Or(cmp.Compare(nearness(a), nearness(b)), cmp.Compare(a.At, b.At), cmp.Compare(len(b.owned), len(a.owned)))
	})
}

func sharedSteps(owned, changed []string) int {
	for i, step := range owned {
		if i == len(changed) {
			return i
		}
		_, err := strconv.Atoi(changed[i])
		isPosition := err == nil || changed[i] == "-"
		if step != changed[i] && (step != fields.AnyItem || !isPosition) {
			return i
		}
	}
	return len(owned)
}

// SourceOf names what applies an object, from the marks that Flux, Argo CD and Helm leave on it.
// Flux goes first, since it installs charts through Helm.
func SourceOf(object *snapshot.Object) finding.Resource {
	metadata, err := object.Metadata()
	if err != nil {
		return finding.Resource{}
	}
	labels := metadata.Labels
	for _, flux := range []finding.Resource{
		{APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: finding.HelmRelease},
		{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Kind: "Kustomization"},
	} {
		flux.Namespace = labels[flux.Group()+"/namespace"]
		flux.Name = labels[flux.Group()+"/name"]
		if flux.Name != "" {
			return flux
		}
	}
	if application := argoApplication(object, metadata.Annotations); application != "" {
		source := finding.Resource{APIVersion: "argoproj.io/v1alpha1", Kind: "Application", Name: application}
		// An Application outside Argo CD's own namespace is written namespace_name.
		if namespace, name, qualified := strings.Cut(application, "_"); qualified {
			source.Namespace = namespace
			source.Name = name
		}
		return source
	}
	if release := metadata.Annotations["meta.helm.sh/release-name"]; release != "" {
		return finding.Resource{Kind: finding.HelmRelease, Namespace: shortName(metadata.Annotations[helmNamespaceAnnotation]), Name: shortName(release)}
	}
	return finding.Resource{}
}

func argoApplication(object *snapshot.Object, annotations map[string]string) string {
	tracked, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	application := cmp.Or(shortName(tracked), object.Labels["argocd.argoproj.io/instance"])
	// Charts set this label too, so it means an Application only on what Argo CD wrote.
	byArgo := slices.ContainsFunc(object.Managers, func(m snapshot.Manager) bool { return strings.HasPrefix(m.Name, "argocd-") })
	if application == "" && byArgo {
		return object.Labels["app.kubernetes.io/instance"]
	}
	return application
}

// shortName refuses an annotation's value that cannot be a name, as a tenant may put anything there.
func shortName(value string) string {
	const longest = 63 + 1 + 253
	if len(value) > longest || strings.Trim(value, "abcdefghijklmnopqrstuvwxyz0123456789-._") != "" {
		return ""
	}
	return value
}
