package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kubeassay/assay/internal/testing/controlplane"
)

// applyDraft runs the last command that the demo printed, with the variables that it says to export.
func applyDraft(t *testing.T, transcript string) {
	t.Helper()
	kubectl, err := controlplane.FindProgram("kubectl")
	if err != nil {
		t.Fatal(err)
	}
	lines := regexp.MustCompile(`export .*|.*exceptions draft.*`).FindAllString(transcript, -1)
	shell := exec.Command("sh", "-c", strings.Join(lines, "\n"))
	shell.Env = []string{"HOME=" + t.TempDir(), "PATH=" + filepath.Dir(kubectl) + ":" + os.Getenv("PATH")}
	if said, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(said), "auditexception.kubeassay.io/") {
		t.Errorf("%q: %v\n%s", lines, err, said)
	}
}

func TestFindingsOpenAndCloseAndNothingIsLeft(t *testing.T) {
	program := filepath.Join(t.TempDir(), "assay")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/assay").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Setenv("ASSAY_DATABASE_URL", "the demo must not use this")
	ctx, interrupt := context.WithTimeout(t.Context(), 5*time.Minute)
	defer interrupt()
	output, writer := io.Pipe()
	go func() {
		writer.CloseWithError(run(ctx, options{program, "../../examples", "../../deploy/helm/assay/crds", time.Second}, writer))
	}()

	findingsMove := regexp.MustCompile(`[1-9]\d* closed(?s:.*)scan: [1-9]\d* opened`)
	pathIsCut := regexp.MustCompile(`(?s)path opened: Deployment shop/storefront reaches cluster-admin.*SAMPLE-0002.*its cut: ClusterRoleBinding storefront-debug: delete it` +
		`.*storefront-debug is deleted.*path closed: Deployment shop/storefront`)
	var transcript string
	for lines := bufio.NewScanner(output); lines.Scan() || ctx.Err() == nil; {
		if lines.Err() != nil {
			t.Fatalf("%v\n%s", lines.Err(), transcript)
		}
		transcript += lines.Text() + "\n"
		if strings.Contains(lines.Text(), "exceptions draft") {
			applyDraft(t, transcript)
		}
		if strings.Count(transcript, "change: ") > len(changes()) && findingsMove.MatchString(transcript) && pathIsCut.MatchString(transcript) {
			interrupt()
		}
	}
	if ctx.Err() != context.Canceled || strings.Count(transcript, "scan: ") != strings.Count(transcript, "(complete)") {
		t.Fatalf("findings and a path did not open and close in complete scans:\n%s", transcript)
	}
	if response, err := http.Get(regexp.MustCompile(`http://[^/]+`).FindString(transcript)); err == nil {
		_ = response.Body.Close()
		t.Error("the pages are still served")
	}
	dataDir := regexp.MustCompile(`ASSAY_DATA_DIR=(\S+)`).FindStringSubmatch(transcript)[1]
	if _, err := os.Stat(filepath.Dir(dataDir)); !os.IsNotExist(err) {
		t.Errorf("the demo's folder is still there: %v", err)
	}
}
