package notify_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/kubeassay/assay/internal/testing/manual"
	"github.com/kubeassay/assay/server/notify"
)

func TestStandardWebhooksLibraryTakesTheManualsKeys(t *testing.T) {
	t.Setenv("SECURITY_SLACK_URL", "https://chat.invalid/")
	shell := manual.NewShell(t, "openssl")
	shell.Write("secrets/tickets-key", "")
	shell.Write("notify.yaml", manual.Block(t, "notifications.md", "pagesURL:"))
	shell.Define("assay() { :; }")
	shell.Run(manual.Block(t, "notifications.md", "whsec_"))
	made := strings.TrimSpace(shell.Run("cat secrets/tickets-key"))

	for ours, theirs := range map[string]string{made: made, signingKey: "whsec_" + base64.StdEncoding.EncodeToString([]byte(signingKey))} {
		library, err := standardwebhooks.NewWebhook(theirs)
		if err != nil {
			t.Fatal(err)
		}
		verdicts := make(chan error, 1)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			verdicts <- library.Verify(body, r.Header)
		}))
		t.Cleanup(receiver.Close)
		shell.Write("secrets/tickets-url", receiver.URL)
		shell.Write("secrets/tickets-key", ours)
		config, err := notify.Load(filepath.Join(shell.Dir, "notify.yaml"), "")
		if err == nil {
			err = config.Test(t.Context(), "checkout-tickets")
		}
		if err == nil {
			err = <-verdicts
		}
		if err != nil {
			t.Errorf("with the key %s: %v", ours, err)
		}
	}
}
