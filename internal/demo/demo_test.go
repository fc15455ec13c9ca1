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

	"github.com/kubeassay/assay/internal/testing/manual"
)

// secondTerminal is a shell with the variables that the demo says to export.
func secondTerminal(t *testing.T, program, transcript string) *manual.Shell {
	t.Helper()
	shell := manual.NewShell(t, "kubectl")
	shell.Link("bin/assay", program)
	shell.Define(regexp.MustCompile(`export .*`).FindString(transcript))
	return shell
}

// shows reports whether a command's output has the text that a page shows, in which ... stands for anything.
func shows(output, shown string) bool {
	ages := regexp.MustCompile(`open \d+[sm]`)
	for part := range strings.SplitSeq(ages.ReplaceAllString(shown, "..."), "...") {
		_, rest, found := strings.Cut(output, strings.TrimSpace(part))
		if !found {
			return false
		}
		output = rest
	}
	return true
}

// followManual checks the README's list, and then does what the tutorial and the demo's last hint say.
func followManual(t *testing.T, shell *manual.Shell, transcript string) {
	t.Helper()
	// The demo scans by itself, so a command may have to wait for the next scan.
	await := func(command, shown string) {
		t.Helper()
		deadline := time.Now().Add(time.Minute)
		for output := shell.Run(command); !shows(output, shown); output = shell.Run(command) {
			if time.Now().After(deadline) {
				t.Fatalf("the manual shows\n%s\nand %s prints\n%s", shown, command, output)
			}
			time.Sleep(time.Second)
		}
	}
	block := func(text string) string { return manual.Block(t, "tutorial.md", text) }

	await("bin/assay findings --cluster demo", manual.Block(t, "../README.md", "FIX FIRST"))
	await(block("assay findings"), block("in 1 step"))
	await(block("assay paths"), block("1. token"))
	shell.Run(block("kubectl delete"))
	await(block("assay diff"), block("Closed"))
	await(block("assay paths"), "1. runtime-socket ... docker.sock")

	if said := shell.Run(regexp.MustCompile(`.*exceptions draft.*`).FindString(transcript)); !strings.Contains(said, "auditexception.kubeassay.io/") {
		t.Errorf("no exception was applied: %s", said)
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
		// The demo makes no further change until this loop reads on.
		if strings.Contains(lines.Text(), "path opened") && strings.Count(transcript, "path opened") == 1 {
			followManual(t, secondTerminal(t, program, transcript), transcript)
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
