// Package signin decides who a request comes from and what they may see. It knows a bearer token,
// and sessions that start with that token or with an OpenID Connect provider.
package signin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
)

// SessionLength is how long a sign-in lasts. A change of groups at the provider shows after it.
const SessionLength = 8 * time.Hour

// StrongToken is the length under which a token may be guessed.
const StrongToken = 16

const sessionCookie = "assay_session"

// Viewer is someone who has shown a credential. The zero value sees nothing.
type Viewer struct {
	Name       string   `json:"name,omitempty"`
	Everything bool     `json:"everything,omitempty"`
	Teams      []string `json:"teams,omitempty"`
	// Session is zero for a bearer token.
	Session uuid.UUID `json:"session"`
}

// HasSession reports whether the viewer came with a cookie, and so may have signed out since.
func (v Viewer) HasSession() bool { return v.Session != uuid.Nil }

// Options configure a Gate.
type Options struct {
	// Token is required, and shows everything.
	Token string
	// PublicURL is the scheme and host by which browsers reach the server. OIDC needs it.
	PublicURL string
	OIDC      OIDC
}

// Gate checks credentials. It keeps no sessions, so replicas with the same options work as one.
// Its caller keeps the list of those that have been ended.
type Gate struct {
	publicURL string
	tokenHash [sha256.Size]byte
	cookies   *cookies
	provider  *provider
}

// New checks the options. It does not contact the OIDC provider, whose outage must not stop scans.
func New(options Options) (*Gate, error) {
	if options.Token == "" {
		return nil, errors.New("no token is set")
	}
	provider, err := newProvider(options)
	if err != nil {
		return nil, err
	}
	// The key covers all that decides access, so that changing any of it ends every session.
	o := options.OIDC
	secret := fmt.Sprintf("%q", [][]string{{options.Token, o.Issuer, o.ClientID, o.ClientSecret, o.GroupsClaim}, o.Groups, o.Emails})
	cookies, err := newCookies(secret, strings.HasPrefix(options.PublicURL, "https:"))
	if err != nil {
		return nil, err
	}
	return &Gate{publicURL: options.PublicURL, tokenHash: sha256.Sum256([]byte(options.Token)), cookies: cookies, provider: provider}, nil
}

// Viewer identifies a request by its bearer token or its session.
func (g *Gate) Viewer(r *http.Request) (viewer Viewer, ok bool) {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && g.isToken(token) {
		return Viewer{Everything: true}, true
	}
	ok = g.cookies.read(r, sessionCookie, &viewer)
	return viewer, ok
}

func (g *Gate) isToken(candidate string) bool {
	hash := sha256.Sum256([]byte(strings.TrimSpace(candidate)))
	return subtle.ConstantTimeCompare(hash[:], g.tokenHash[:]) == 1
}

// SignIn starts a session for someone who knows the token.
func (g *Gate) SignIn(w http.ResponseWriter, r *http.Request, token string) bool {
	return g.isToken(token) && g.startSession(w, r, Viewer{Everything: true}) == nil
}

func (g *Gate) startSession(w http.ResponseWriter, r *http.Request, viewer Viewer) error {
	viewer.Session = uuid.New()
	return g.cookies.write(w, r, sessionCookie, viewer, SessionLength)
}

// PublicURL is the scheme and host by which browsers reach the server, if it was given.
func (g *Gate) PublicURL() string { return g.publicURL }

// SignOut removes the browser's cookie.
func (g *Gate) SignOut(w http.ResponseWriter, r *http.Request) { g.cookies.remove(w, r, sessionCookie) }

// HasOIDC reports whether people can sign in through a provider.
func (g *Gate) HasOIDC() bool { return g.provider != nil }
