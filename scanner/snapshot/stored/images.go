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

func containersOf(t *snapshot.Type, decoded runtime.Object) []container {
	if t.IsCustomWorkload() {
		return customContainers(t, decoded)
	}
	path, isWorkload := t.PodPath()
	if !isWorkload {
		return nil
	}
	lists := []string{"initContainers", "containers", "ephemeralContainers"}
	reads := &fields.Set{}
	for _, list := range lists {
		each := reads.Field(path...).Field("spec", list).Each()
		each.Field("name")
		each.Field("image")
	}
	content, _ := snapshot.ContentOf(decoded, reads) // Names and images always convert.
	spec := fields.At[map[string]any](fields.At[any](content, path...), "spec")
	var containers []container
	for _, list := range lists {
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
	var images []Image
	listed := map[Image]bool{}
	resolved := map[Image]bool{}
	for _, e := range entries {
		if e.object.Idle && !e.object.Type.IsPod() { // An old ReplicaSet's template runs nowhere.
			continue
		}
		for _, c := range e.containers {
			bare := Image{Image: c.image, Resource: e.owner.Resource, Container: c.name, Team: e.owner.Team}
			_, pinned, _ := strings.Cut(c.image, "@")
			for i, object := range e.objects {
				image := bare
				image.Digest = cmp.Or(object.DigestOf(c.name), pinned)
				if i > 0 && object.DigestOf(c.name) == e.objects[i-1].DigestOf(c.name) || listed[image] {
					continue
				}
				listed[image] = true
				images = append(images, image)
				if image.Digest != "" {
					resolved[bare] = true
				}
			}
		}
	}
	return slices.DeleteFunc(images, func(image Image) bool { return resolved[image] })
}
