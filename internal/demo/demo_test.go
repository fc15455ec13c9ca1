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
)

func TestFindingsOpenAndCloseAndNothingIsLeft(t *testing.T) {
	program := filepath.Join(t.TempDir(), "assay")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/assay").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	t.Setenv("ASSAY_DATABASE_URL", "the demo must not use this")
	ctx, interrupt := context.WithTimeout(t.Context(), 5*time.Minute)
	defer interrupt()
	output, writer := io.Pipe()
	go func() { writer.CloseWithError(run(ctx, options{program, "../../examples", time.Second}, writer)) }()

	findingsMove := regexp.MustCompile(`[1-9]\d* closed(?s:.*)scan: [1-9]\d* opened`)
	pathIsCut := regexp.MustCompile(`(?s)path opened: Deployment shop/storefront reaches cluster-admin.*its cut: ClusterRoleBinding storefront-debug: delete it` +
		`.*storefront-debug is deleted.*path closed: Deployment shop/storefront`)
	var transcript string
	for lines := bufio.NewScanner(output); lines.Scan() || ctx.Err() == nil; {
		if lines.Err() != nil {
			t.Fatalf("%v\n%s", lines.Err(), transcript)
		}
		transcript += lines.Text() + "\n"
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
