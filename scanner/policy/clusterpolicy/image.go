package clusterpolicy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeassay/assay/scanner/fields"
	"github.com/kubeassay/assay/scanner/patch"
	"github.com/kubeassay/assay/scanner/policy"
	"github.com/kubeassay/assay/scanner/snapshot"
)

// imagePattern gives the registry, path, tag and digest of a reference.
var imagePattern = regexp.MustCompile(`^([\w.-]+(?::\d+)?|\[[a-fA-F0-9:]+\](?::\d+)?)` +
	`/([a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*)(?::(\w[\w.-]*))?(?:@([A-Za-z][\w+.-]*:[0-9a-fA-F]+))?$`)

// parseImage gives an entry of the variable `images`. Unlike in the newer kinds, a path gains no library/.
func parseImage(written string) (map[string]any, error) {
	first, _, hasSlash := strings.Cut(written, "/")
	if !hasSlash || !strings.ContainsAny(first, ".:") && first != "localhost" && first == strings.ToLower(first) {
		written = "docker.io/" + written
	}
	const longest = 1024
	parts := imagePattern.FindStringSubmatch(written[:min(len(written), longest)])
	if parts == nil || len(written) > longest {
		return nil, errors.New("it is not an image reference")
	}
	name, tag, digest := parts[1]+"/"+parts[2], parts[3], parts[4]
	if tag == "" && digest == "" {
		tag = "latest"
	}
	image := map[string]any{
		"registry": parts[1], "path": parts[2], "name": path.Base(parts[2]), "reference": name + ":" + tag, "referenceWithTag": name + ":" + tag,
	}
	if tag != "" {
		image["tag"] = tag
	}
	if digest != "" {
		image["digest"] = digest
		image["reference"] = name + "@" + digest
	}
	return image, nil
}

func containerLists() []string {
	return []string{"initContainers", "containers", "ephemeralContainers"}
}

// images is the variable of that name: the images of each list of containers, by the containers' names.
type images struct {
	byList map[string]any
	err    error
}

func imagesOf(in *policy.Input) images {
	podPath, isWorkload := in.Object.Type.PodPath()
	if !isWorkload {
		return images{}
	}
	byList := map[string]any{}
	for _, list := range containerLists() {
		at := slices.Concat(podPath, []string{"spec", list})
		byName := map[string]any{}
		for i, container := range fields.At[[]any](in.Content(), at...) {
			name, written := fields.At[string](container, "name"), fields.At[string](container, "image")
			if strings.TrimSpace(written) == "" {
				continue
			}
			image, err := parseImage(written)
			if err != nil {
				return images{err: fmt.Errorf("the image of container %s: %w", name, err)}
			}
			image["jsonPointer"] = fmt.Sprintf("%s/%d/image", patch.Pointer(at...), i)
			byName[name] = image
			byList[list] = byName
		}
	}
	return images{byList: byList}
}

// markImages marks what imagesOf reads of an object of a type, if that is known.
func markImages(object *fields.Set, t *snapshot.Type) {
	if t == nil || !t.IsWorkload() {
		return
	}
	podPath, _ := t.PodPath()
	for _, list := range containerLists() {
		container := object.Field(podPath...).Field("spec", list).Each()
		container.Field("name")
		container.Field("image")
	}
}
