package web

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const clientID, clientSecret = "assay", "a-client-secret"

// provider is an OpenID Connect provider that signs everyone in at once. Like a real one it
// demands the client's secret and the PKCE verifier, and takes a code only once.
type provider struct {
	url string

	mutex  sync.Mutex
	key    *ecdsa.PrivateKey
	down   bool
	change func(claims map[string]any)
	codes  map[string]url.Values
	// userInfo is what its user-info endpoint serves. With nil, that fails.
	userInfo map[string]any
	// refusedScope is one that it offers, and does not allow this client.
	refusedScope string
	// chosen changes the claims of someone who was asked to choose an account.
	chosen func(claims map[string]any)
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newProvider(t testing.TB) *provider {
	p := &provider{key: newKey(), codes: map[string]url.Values{}}
	metadata := &oidctest.Server{Algorithms: []string{oidc.ES256}, PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: "key", Algorithm: oidc.ES256}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		switch {
		case p.down:
			http.Error(w, "down", http.StatusServiceUnavailable)
		case r.URL.Path == "/.well-known/openid-configuration":
			writeJSON(w, http.StatusOK, map[string]any{
				"issuer": p.url, "authorization_endpoint": p.url + "/auth", "token_endpoint": p.url + "/token", "jwks_uri": p.url + "/keys",
				"userinfo_endpoint": p.url + "/userinfo", "id_token_signing_alg_values_supported": []string{oidc.ES256},
				"scopes_supported": []string{"openid", "profile", "email", "groups"},
			})
		case r.URL.Path == "/userinfo" && p.userInfo != nil && r.Header.Get("Authorization") == "Bearer an-access-token":
			writeJSON(w, http.StatusOK, p.userInfo)
		case r.URL.Path == "/auth" && slices.Contains(strings.Fields(r.FormValue("scope")), p.refusedScope):
			refusal := url.Values{"error": {"invalid_scope"}, "error_description": {"Invalid scopes: <b>" + p.refusedScope}, "state": {r.FormValue("state")}}
			http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+refusal.Encode(), http.StatusFound)
		case r.URL.Path == "/auth":
			code, asked := rand.Text(), r.URL.Query()
			p.codes[code] = asked
			http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": asked["state"]}.Encode(), http.StatusFound)
		case r.URL.Path == "/token":
			p.issue(w, r)
		default:
			metadata.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	metadata.SetIssuer(p.url)
	return p
}

func (p *provider) issue(w http.ResponseWriter, r *http.Request) {
	asked := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	if _, secret, _ := r.BasicAuth(); secret != clientSecret || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		writeJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant"})
		return
	}
	claims := map[string]any{
		"iss": p.url, "aud": clientID, "sub": "1", "email": "dev@example.com", "nonce": asked.Get("nonce"),
		"exp": time.Now().Add(time.Hour).Unix(), "groups": []string{"shop-devs"},
	}
	if p.change != nil {
		p.change(claims)
	}
	if p.chosen != nil && asked.Get("prompt") == "select_account" {
		p.chosen(claims)
	}
	token := oidctest.SignIDToken(p.key, "key", oidc.ES256, string(must(json.Marshal(claims))))
	writeJSON(w, http.StatusOK, map[string]string{"access_token": "an-access-token", "token_type": "Bearer", "id_token": token})
}

// alter sets how the claims of later tokens differ from the usual ones.
func (p *provider) alter(change func(claims map[string]any)) { p.set(func() { p.change = change }) }

func (p *provider) set(assign func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	assign()
}
