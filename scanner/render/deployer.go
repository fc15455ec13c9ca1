package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeassay/assay/scanner/document"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/render/worker"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// deployer is an object that has Flux or Argo CD apply a chart or a folder.
type deployer struct {
	*document.Document
	repository *repository
	holder     *build
	read       func(deployer) ([]deployment, error)
}

// deployment is one thing that a deployer applies.
type deployment struct {
	// job is nil where the source is missing, or is plain files that are judged as they stand.
	job *worker.Job
	// namespace is for the objects that name none, where the job itself does not say.
	namespace string
	// places are where the deployer's values and patches are written.
	places []document.Place
	// missing says what is not among the files, and how to supply it.
	missing string
	// target is the namespace that all of it goes to, if that is known.
	target string
}

func newDeployer(r *repository, holder *build, d *document.Document) (deployer, bool) {
	found := deployer{Document: d, repository: r, holder: holder}
	switch d.GroupKind() {
	case schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}:
		found.read = helmRelease
	case schema.GroupKind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}:
		found.read = fluxKustomization
	case schema.GroupKind{Group: "argoproj.io", Kind: "Application"}:
		found.read = application
	case schema.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}:
		found.read = applicationSet
	}
	return found, found.read != nil
}

func (d deployer) deployments() []deployment {
	all, err := d.read(d)
	if err != nil {
		return []deployment{{missing: "it cannot be read: " + err.Error()}}
	}
	return all
}

func (d deployer) namespace() string { return cmp.Or(d.Namespace, d.DefaultNamespace()) }

func (d deployer) String() string {
	return finding.Resource{Kind: d.Kind, Namespace: d.namespace(), Name: d.Name}.String()
}

func (d deployer) buildName() string {
	return strings.TrimSuffix(d.holder.name, "/") + "/" + d.Name
}

func (d deployer) places() []document.Place {
	if d.Rendering == nil {
		return []document.Place{d.Place()}
	}
	return append(slices.Clone(d.Rendering.Changes), d.Rendering.Source)
}

func (d deployer) gap(wanted deployment) snapshot.Unrendered {
	resource := schema.GroupResource{Group: d.Group, Resource: strings.ToLower(d.Kind) + "s"}
	at := finding.Location{File: d.repository.nameOf(d.File), Line: d.Line}
	return snapshot.Unrendered{Resource: resource, Namespace: wanted.target, Gap: finding.Gap{
		Subject: d.String(),
		Reason:  fmt.Sprintf("%s: %s. With --exclude-resource %s it is listed as excluded instead", document.Where(at), wanted.missing, resource),
	}}
}

// neighbours lists the objects of a kind that a deployer may refer to: first those that are applied with the deployer or before
// it, and then those in any file, the nearest first.
func (d deployer) neighbours(kind string) []*document.Document {
	var built []*document.Document
	isOther := func(other *document.Document) bool { return other.Kind != kind }
	for b := d.holder; b != nil; b = b.parent {
		built = append(built, slices.DeleteFunc(slices.Clone(b.Documents), isOther)...)
	}
	written := slices.Clone(d.repository.byKind()[kind])
	own := d.repository.nameOf(d.File)
	slices.SortStableFunc(written, func(a, b *document.Document) int { return sharedPrefix(b.File, own) - sharedPrefix(a.File, own) })
	return append(built, written...)
}

// referent finds the nearest object that the deployer names, and decodes it into a struct.
func (d deployer) referent(kind, namespace, name string, into any) *document.Document {
	namespace = cmp.Or(namespace, d.namespace())
	for _, other := range d.neighbours(kind) {
		sameNamespace := other.Namespace == namespace || other.Namespace == "" || namespace == ""
		if other.Name == name && sameNamespace && other.Decode(into) == nil {
			return other
		}
	}
	return nil
}

func sharedPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// pulled finds a chart of a registry, or says how to supply it.
func (d deployer) pulled(name, versions string) (chart, missing string) {
	name = path.Base(name)
	chart = d.repository.pulledChart(name, versions)
	if chart == "" {
		missing = fmt.Sprintf("its chart %s is not among the files; fetch it with 'helm pull', and name it with another -f", strings.TrimSpace(name+" "+versions))
	}
	return chart, missing
}

func notAmongFiles(name string) string {
	return fmt.Sprintf("its source %s is not among the files; give -f the whole checkout that holds it, or scan that repository by itself", cmp.Or(name, "."))
}

// overlayOf writes those fields of a kustomization that are set.
func overlayOf(fields map[string]any) string {
	maps.DeleteFunc(fields, func(_ string, value any) bool {
		encoded, _ := json.Marshal(value) // It came from JSON.
		return slices.Contains([]string{"null", `""`, "[]", "{}"}, string(encoded))
	})
	if len(fields) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(fields)
	return string(encoded)
}
