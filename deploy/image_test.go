//go:build linux

package deploy_test

import (
	"encoding/json"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kubeassay/assay/internal/testing/manual"
)

// image is assay's image as a node holds it.
type image struct {
	// repository is where it was pushed, and name is that with its tag.
	repository, name string
	root             string
	config           v1.Config
}

// pullImage builds the image and pushes it as the manual says, and then pulls the image that the chart names.
func pullImage(t *testing.T) *image {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := server.Listener.Addr().String()
	shell := manual.NewShell(t, "skopeo")
	shell.Write(".config/containers/registries.conf", "[[registry]]\nlocation = '"+host+"'\ninsecure = true\n")

	build, push, _ := strings.Cut(manual.Block(t, "install.md", "make image", "REGISTRY", host), "\n")
	// The build keeps the user's environment, for Go's caches.
	cmd := exec.Command("sh", "-c", build+` DIST="$0/dist"`, shell.Dir)
	cmd.Dir = manual.Root(t)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shell.Run(push)

	pulled := &image{repository: host + "/assay", root: filepath.Join(shell.Dir, "root")}
	pulled.name = pulled.repository + ":" + strings.TrimSpace(shell.Run(`sed -n 's/^appVersion: "\(.*\)"/\1/p' '`+cmd.Dir+`/deploy/helm/assay/Chart.yaml'`))
	shell.Run("skopeo copy docker://" + pulled.name + " dir:pulled; mkdir root")
	var manifest v1.Manifest
	var config v1.ConfigFile
	must(0, json.Unmarshal(must(os.ReadFile(shell.Dir+"/pulled/manifest.json")), &manifest))
	must(0, json.Unmarshal(must(os.ReadFile(shell.Dir+"/pulled/"+manifest.Config.Digest.Hex)), &config))
	for _, layer := range manifest.Layers {
		shell.Run("tar -xpf pulled/" + layer.Digest.Hex + " -C root")
	}
	pulled.config = config.Config
	return pulled
}

func (i *image) program() string { return filepath.Join(i.root, i.config.Entrypoint[0]) }

// TestImage builds the image once, for all that needs it or its program.
func TestImage(t *testing.T) {
	image := pullImage(t)
	t.Run("version", func(t *testing.T) {
		_, tag, _ := strings.Cut(image.name, "/assay:")
		if output := run(t, "", image.program(), "version"); !strings.HasPrefix(output, "assay "+tag+" ") {
			t.Errorf("%s is %s", image.name, output)
		}
	})
	t.Run("modes", func(t *testing.T) { testModes(t, image) })
	t.Run("managed Postgres", func(t *testing.T) { testManagedPostgres(t, image) })
	t.Run("CloudNativePG", func(t *testing.T) { testCloudNativePG(t, image) })
	t.Run("major upgrade", func(t *testing.T) { testMajorUpgrade(t, image) })
	t.Run("private server", func(t *testing.T) { testPrivateServerUpgrade(t, image) })
	t.Run("CI", func(t *testing.T) { testCI(t, image) })
}
