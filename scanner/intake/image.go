package intake

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/internal/text"
	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// image is a reference in the form in which Trivy writes it.
type image struct {
	// repository starts with the registry.
	repository  string
	tag, digest string
}

const dockerHub = "index.docker.io"

func parseImage(reference string) image {
	name, digest, _ := strings.Cut(reference, "@")
	tag := ""
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		tag = name[colon+1:]
		name = name[:colon]
	} else if digest == "" {
		tag = "latest"
	}
	registry, path, hasSlash := strings.Cut(name, "/")
	if !hasSlash || registry != "localhost" && !strings.ContainsAny(registry, ".:") {
		return image{repositoryOf("", name), tag, digest}
	}
	return image{repositoryOf(registry, path), tag, digest}
}

func repositoryOf(registry, path string) string {
	if registry == "" || registry == "docker.io" {
		registry = dockerHub
	}
	if registry == dockerHub && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return registry + "/" + path
}

// container is one container of a pod or a template.
type container struct {
	namespace, name string
	// reference is the image as it is written.
	reference string
	// image has the digest that the node pulled, where the reference has none and the pod says.
	image image
	// pinned is set where the reference has the digest.
	pinned bool
}

// runs reports whether a scanned image is the container's. A tag can be moved, so digests decide
// where both are known.
func (c *container) runs(scanned image) bool {
	if c.pinned || c.image.digest != "" && scanned.digest != "" {
		return c.image.digest == scanned.digest
	}
	return c.sameTag(scanned)
}

func (c *container) sameTag(scanned image) bool {
	return c.image.repository == scanned.repository && c.image.tag == scanned.tag
}

// containerReader decodes the containers of workloads.
type containerReader struct {
	cache byObject[[]container]
	reads *fields.Set
	// last is reused for the next object if that has the same containers, as replicas do.
	last []container
}

func containerLists() []string {
	return []string{"containers", "initContainers", "ephemeralContainers"}
}

func statusLists() []string {
	return []string{"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"}
}

func newContainerReader() containerReader {
	reads := &fields.Set{}
	for _, w := range snapshot.Workloads() {
		for _, list := range containerLists() {
			item := reads.Field(slices.Concat(w.PodPath, []string{"spec", list})...).Each()
			item.Field("name").Whole()
			item.Field("image").Whole()
		}
	}
	for _, list := range statusLists() {
		item := reads.Field("status", list).Each()
		item.Field("name").Whole()
		item.Field("imageID").Whole()
	}
	return containerReader{reads: reads}
}

func (r *containerReader) of(object *snapshot.Object) []container {
	return r.cache.get(object, func() []container {
		if containers := r.decode(object); !slices.Equal(containers, r.last) {
			r.last = containers
		}
		return r.last
	})
}

// decode gives a container that no report can match where the object cannot be decoded.
func (r *containerReader) decode(object *snapshot.Object) (containers []container) {
	const longestReference = 512
	decoded, err := object.Decode()
	var content map[string]any
	if err == nil {
		content, err = snapshot.ContentOf(decoded, r.reads)
	}
	if err != nil {
		return []container{{namespace: object.Namespace, name: "(unreadable)", pinned: true, image: image{digest: "unknown"}}}
	}
	path, _ := object.Type.PodPath()
	for i, list := range containerLists() {
		statuses := fields.At[[]any](content, "status", statusLists()[i])
		for _, item := range fields.At[[]any](content, slices.Concat(path, []string{"spec", list})...) {
			c := container{namespace: object.Namespace, name: fields.At[string](item, "name")}
			c.reference = text.Clip(fields.At[string](item, "image"), longestReference)
			c.image = parseImage(c.reference)
			c.pinned = c.image.digest != ""
			c.image.digest = cmp.Or(c.image.digest, pulledDigest(statuses, c.name))
			containers = append(containers, c)
		}
	}
	return containers
}

// pulledDigest is empty for an imageID without an "@": that is the runtime's local ID, and not a registry's digest.
func pulledDigest(statuses []any, name string) string {
	for _, status := range statuses {
		if fields.At[string](status, "name") == name {
			_, digest, _ := strings.Cut(fields.At[string](status, "imageID"), "@")
			return digest
		}
	}
	return ""
}
