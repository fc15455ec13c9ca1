package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kubeassay/assay/internal/testing/manual"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pack makes an archive whose program, for each architecture, is that architecture's name.
func pack(t *testing.T, architectures ...string) string {
	t.Helper()
	dir := t.TempDir()
	args := []string{filepath.Join(dir, "image.tar"), "1.2.3"}
	for _, architecture := range architectures {
		program := filepath.Join(dir, architecture)
		must(0, os.WriteFile(program, []byte(architecture), 0o600))
		args = append(args, architecture+"="+program)
	}
	must(0, run(args))
	return args[0]
}

// filesIn reads an archive as `docker load` does, and returns the files of its image.
func filesIn(archive string) map[string][]byte {
	image := must(tarball.ImageFromPath(archive, new(must(name.NewTag("localhost/assay:1.2.3")))))
	files := map[string][]byte{}
	entries := tar.NewReader(mutate.Extract(image))
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err).Name] = must(io.ReadAll(entries))
	}
}

func TestEachArchitectureGetsItsOwnProgram(t *testing.T) {
	shell := manual.NewShell(t, "skopeo")
	shell.Set("ARCHIVE", pack(t, "amd64", "arm64"))
	for _, architecture := range []string{"amd64", "arm64"} {
		shell.Set("ARCH", architecture)
		shell.Run(`skopeo copy --override-os=linux --override-arch="$ARCH" "oci-archive:$ARCHIVE" "docker-archive:$ARCH.tar:localhost/assay:1.2.3"`)
		if got := string(filesIn(filepath.Join(shell.Dir, architecture+".tar"))["usr/local/bin/assay"]); got != architecture {
			t.Errorf("%s gets the program for %q", architecture, got)
		}
	}
}

func TestDockerFindsTheProgramAndThePublicAuthorities(t *testing.T) {
	files := filesIn(pack(t, "arm64"))
	if got := string(files["usr/local/bin/assay"]); got != "arm64" {
		t.Errorf("the program is %q", got)
	}
	names := map[string]bool{}
	for block, rest := pem.Decode(files["etc/ssl/certs/ca-certificates.crt"]); block != nil; block, rest = pem.Decode(rest) {
		names[must(x509.ParseCertificate(block.Bytes)).Subject.CommonName] = true
	}
	if !names["ISRG Root X1"] || len(names) < 50 {
		t.Errorf("the image trusts %v", names)
	}
}

func TestTheSameProgramsGiveTheSameArchive(t *testing.T) {
	if !bytes.Equal(must(os.ReadFile(pack(t, "amd64", "arm64"))), must(os.ReadFile(pack(t, "amd64", "arm64")))) {
		t.Error("two archives differ")
	}
}
