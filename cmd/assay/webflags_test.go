package main

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kubeassay/assay/server/signin"
)

func listenWithFlags(t *testing.T, dataDir string, args ...string) (gate *signin.Gate, stderr string, err error) {
	t.Helper()
	var web webFlags
	var out bytes.Buffer
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	web.register(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	server, gate, err := web.listen("127.0.0.1:0", dataDir, &out, slog.New(slog.NewTextHandler(&out, nil)))
	if err == nil {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		err = server.Serve(ctx, http.NotFoundHandler())
	}
	return gate, out.String(), err
}

func TestAMadeTokenWorksAndStaysOutOfTheLog(t *testing.T) {
	dataDir := t.TempDir()
	gate, stderr, err := listenWithFlags(t, dataDir)
	if err != nil {
		t.Fatal(err)
	}
	token, err := signin.ReadSecret(filepath.Join(dataDir, "token"))
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	if _, admitted := gate.Viewer(request); err != nil || !admitted || strings.Contains(stderr, token) || !strings.Contains(stderr, dataDir) {
		t.Errorf("admitted = %v, error = %v, log:\n%s", admitted, err, stderr)
	}
}

func TestWrongWebFlagsStopTheStart(t *testing.T) {
	// No folder can be made below a file, whoever runs the test.
	empty := filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"none can be kept":   {"--token", " "},
		"must hold one line": {"--token-file", empty},
		"not both":           {"--token", "a", "--token-file", empty},
		"with no path":       {"--token", "a", "--public-url", "https://example.com/assay"},
		"OIDC needs all of":  {"--token", "a", "--oidc-issuer", "https://id.example.com"},
		"--tls-key-file":     {"--token", "a", "--tls-cert-file", empty},
	} {
		if _, _, err := listenWithFlags(t, filepath.Join(empty, "data"), args...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", args, err)
		}
	}
}
