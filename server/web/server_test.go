package web

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func issue(t *testing.T, files TLS) *x509.Certificate {
	t.Helper()
	key, template := newKey(), &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	if err := errors.Join(
		os.WriteFile(files.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.WriteFile(files.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return must(x509.ParseCertificate(der))
}

func TestServerSpeaksTLSAndStops(t *testing.T) {
	log, files := slog.New(slog.DiscardHandler), TLS{filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")}
	for _, bad := range []TLS{files, {CertFile: files.CertFile}} {
		if _, err := Listen("127.0.0.1:0", bad, log); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
	roots := x509.NewCertPool()
	roots.AddCert(issue(t, files))
	server := must(Listen("127.0.0.1:0", files, log))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, http.NotFoundHandler()) }()

	c := client{Client: http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, base: server.URL()}
	c.get("/").want(t, http.StatusNotFound)
	if got := c.send(http.MethodGet, "/", nil, "Cookie", strings.Repeat("x", 100<<10)); got.status == http.StatusNotFound {
		t.Error("a header of 100 KiB was accepted")
	}
	stop()
	if err := <-stopped; err != nil || !strings.HasPrefix(c.base, "https://") || c.get("/").status != 0 {
		t.Errorf("%s still answers, or stopped with %v", c.base, err)
	}
}

func TestARenewedCertificateIsPickedUpAndABrokenOneIsNot(t *testing.T) {
	c := &certificate{files: TLS{filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")}, log: slog.New(slog.DiscardHandler)}
	issue(t, c.files)
	must(c.get(nil))
	renewed := issue(t, c.files)
	for range 2 {
		c.readAt = c.readAt.Add(-certificateAge)
		if !must(c.get(nil)).Leaf.Equal(renewed) {
			t.Error("the renewed certificate is not in use")
		}
		_ = os.Remove(c.files.KeyFile) // The second round finds no key.
	}
}
