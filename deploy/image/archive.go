package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// writeArchive writes an OCI archive that has the images under one name.
func writeArchive(target, name string, images []v1.Image) error {
	dir, err := os.MkdirTemp("", "assay-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := writeLayout(dir, name, images); err != nil {
		return err
	}
	files, err := readFiles(os.DirFS(dir))
	if err != nil {
		return err
	}
	forDocker, err := dockerManifest(name, images[0])
	if err != nil {
		return err
	}
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	err = writeTar(out, append(files, forDocker))
	return errors.Join(err, out.Close())
}

func writeLayout(dir, name string, images []v1.Image) error {
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	// containerd, and so kind, takes the name from an annotation of its own.
	named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": name, "io.containerd.image.name": name})
	if len(images) == 1 {
		return folder.AppendImage(images[0], named)
	}
	var index v1.ImageIndex = empty.Index
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return folder.AppendIndex(index, named)
}

// dockerManifest is what `docker load` reads where Docker does not keep its images in containerd. It has room for one platform.
func dockerManifest(name string, image v1.Image) (file, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return file{}, err
	}
	blob := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	entry := tarball.Descriptor{Config: blob(manifest.Config), RepoTags: []string{name}}
	for _, layer := range manifest.Layers {
		entry.Layers = append(entry.Layers, blob(layer))
	}
	content, err := json.Marshal(tarball.Manifest{entry})
	return file{"manifest.json", 0o644, content}, err
}

func readFiles(dir fs.FS) ([]file, error) {
	var files []file
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			files = append(files, file{name + "/", 0o755, nil})
			return nil
		}
		content, err := fs.ReadFile(dir, name)
		files = append(files, file{name, 0o644, content})
		return err
	})
	return files, err
}
