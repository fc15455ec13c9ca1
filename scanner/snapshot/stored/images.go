package stored

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/finding"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// Image is one image in one container of a workload.
type Image struct {
	Image string `json:"image"`
	// Digest is the one that a pod reports, or that the image's name holds. It is empty until either does.
	Digest    string           `json:"digest"`
	Resource  finding.Resource `json:"resource"`
	Container string           `json:"container"`
	Team      string           `json:"team"`
}

type container struct{ name, image string }

func containerLists() []string {
	return []string{"initContainers", "containers", "ephemeralContainers"}
}

// containerReads has the names and images of any workload's containers.
func containerReads() *fields.Set {
	reads := &fields.Set{}
	for _, path := range append(snapshot.TemplatePaths(), nil) {
		for _, list := range containerLists() {
			each := reads.Field(path...).Field("spec", list).Each()
			each.Field("name")
			each.Field("image")
		}
	}
	return reads
}

func containersOf(t *snapshot.Type, decoded runtime.Object, reads *fields.Set) []container {
	if t.IsCustomWorkload() {
		return customContainers(t, decoded)
	}
	path, isWorkload := t.PodPath()
	if !isWorkload {
		return nil
	}
	content, _ := snapshot.ContentOf(decoded, reads) // Names and images always convert.
	spec := fields.At[map[string]any](fields.At[any](content, path...), "spec")
	var containers []container
	for _, list := range containerLists() {
		for _, c := range fields.At[[]any](spec, list) {
			if image := fields.At[string](c, "image"); image != "" {
				containers = append(containers, container{fields.At[string](c, "name"), image})
			}
		}
	}
	return containers
}

// customContainers names them as the checks do. A template that cannot be read is their error.
func customContainers(t *snapshot.Type, decoded runtime.Object) (containers []container) {
	content, _ := snapshot.ContentOf(decoded, fields.Everything()) // A custom object is maps and lists already.
	for _, pod := range t.CustomPods(content) {
		if pod.Err != nil {
			continue
		}
		for _, c := range slices.Concat(pod.Template.Spec.InitContainers, pod.Template.Spec.Containers) {
			if c.Image != "" {
				containers = append(containers, container{c.Name, c.Image})
			}
		}
	}
	return containers
}

// imagesOf lists each image once for each digest that is known of it, or else once without.
func imagesOf(entries []*entry) []Image {
	var owners []Owner
	uses := map[Owner][]imageUse{}
	for _, e := range entries {
		if len(e.containers) == 0 || e.object.Idle && !e.object.Type.IsPod() { // An old ReplicaSet's template runs nowhere.
			continue
		}
		owner := Owner{Resource: e.owner.Resource, Team: e.owner.Team}
		known, found := uses[owner]
		if !found {
			owners = append(owners, owner)
		}
		uses[owner] = e.appendUses(known)
	}
	images := make([]Image, 0, 2*len(owners))
	for _, owner := range owners {
		sorted := uses[owner]
		slices.SortFunc(sorted, compareUses)
		for i, use := range sorted {
			// Of one container's image, an empty digest comes first.
			if i+1 < len(sorted) && sorted[i+1].container == use.container && (use.digest == "" || use.digest == sorted[i+1].digest) {
				continue
			}
			images = append(images, Image{Image: use.image, Digest: use.digest, Resource: owner.Resource, Container: use.name, Team: owner.Team})
		}
	}
	return images
}

type imageUse struct {
	container
	digest string
}

func compareUses(a, b imageUse) int {
	return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.image, b.image), strings.Compare(a.digest, b.digest))
}

func (e *entry) appendUses(uses []imageUse) []imageUse {
	for _, c := range e.containers {
		_, pinned, _ := strings.Cut(c.image, "@")
		for _, object := range e.objects {
			use := imageUse{c, cmp.Or(object.DigestOf(c.name), pinned)}
			if len(uses) == 0 || uses[len(uses)-1] != use {
				uses = append(uses, use)
			}
		}
	}
	return uses
}
