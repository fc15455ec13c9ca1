package signin

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func options(changes ...func(*Options)) Options {
	o := Options{Token: "a-token-for-these-tests", PublicURL: "https://assay.example.com", OIDC: OIDC{
		Issuer: "https://id.example.com", ClientID: "assay", Groups: []string{"devs=checkout"},
	}}
	for _, change := range changes {
		change(&o)
	}
	return o
}

func gate(t *testing.T, changes ...func(*Options)) *Gate {
	t.Helper()
	g, err := New(options(changes...))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func sealed(t *testing.T, g *Gate, name string, life time.Duration) *http.Cookie {
	t.Helper()
	w := httptest.NewRecorder()
	if err := g.cookies.write(w, httptest.NewRequest(http.MethodGet, "/", nil), name, Viewer{Teams: []string{"checkout"}}, life); err != nil {
		t.Fatal(err)
	}
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	if err != nil {
		t.Fatal(err)
	}
	return cookie
}

func admits(g *Gate, value string) bool {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.AddCookie(&http.Cookie{Name: "__Host-" + sessionCookie, Value: value})
	_, ok := g.Viewer(r)
	return ok
}

func TestASessionHoldsOnlyAsItWasIssued(t *testing.T) {
	g := gate(t)
	session := sealed(t, g, sessionCookie, time.Hour)
	if !session.Secure || !session.HttpOnly || session.SameSite != http.SameSiteLaxMode || session.Name != "__Host-assay_session" {
		t.Errorf("cookie = %+v", session)
	}
	if !admits(gate(t), session.Value) {
		t.Error("a replica refuses the session")
	}
	for name, admitted := range map[string]bool{
		"changed":         admits(g, strings.ToLower(session.Value)),
		"cut short":       admits(g, session.Value[:4]),
		"expired":         admits(g, sealed(t, g, sessionCookie, -time.Second).Value),
		"another purpose": admits(g, sealed(t, g, attemptCookie("state"), time.Hour).Value),
		"a new token":     admits(gate(t, func(o *Options) { o.Token += "2" }), session.Value),
		"a new address":   admits(gate(t, func(o *Options) { o.OIDC.Emails = []string{"a@example.com=*"} }), session.Value),
		"a new mapping":   admits(gate(t, func(o *Options) { o.OIDC.Groups = []string{"devs=search"} }), session.Value),
	} {
		if admitted {
			t.Errorf("%s: admitted", name)
		}
	}
}

func TestUnsafeOptionsAreRefused(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"no token":     func(o *Options) { o.Token = "" },
		"at least 16":  func(o *Options) { o.Token = "short" },
		"https URL":    func(o *Options) { o.OIDC.Issuer = "http://id.example.com" },
		"--public-url": func(o *Options) { o.PublicURL = "" },
		"--oidc-group": func(o *Options) { o.OIDC.Groups = nil },
		"@DOMAIN=TEAM": func(o *Options) { o.OIDC.Emails = []string{"example.com=*"} },
		`"*@a.com=b"`:  func(o *Options) { o.OIDC.Emails = []string{"*@a.com=b"} },
		"GROUP=TEAM":   func(o *Options) { o.OIDC.Groups = []string{"devs"} },
		`"devs="`:      func(o *Options) { o.OIDC.Groups = []string{"devs="} },
	} {
		if _, err := New(options(change)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAKeptTokenIsPrivateAndMadeOnce(t *testing.T) {
	path, tokens := filepath.Join(t.TempDir(), "data", "token"), make([]string, 4)
	var servers sync.WaitGroup
	for i := range tokens {
		servers.Go(func() { tokens[i], _ = KeepToken(path) })
	}
	servers.Wait()
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || len(tokens[0]) < StrongToken || strings.Join(tokens, "") != strings.Repeat(tokens[0], 4) {
		t.Fatalf("tokens %q in %v, %v", tokens, info, err)
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := KeepToken(path); err == nil {
		t.Error("a token that anyone can read was used")
	}
}

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for content, want := range map[string]string{"ab": "ab", "\ufeffab\r\n": "ab", "\xff\xfea\x00b\x00\n\x00": "ab", "\r\n": "", "a\nb": ""} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadSecret(path); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v", content, got, err)
		}
	}
}
