package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// CallbackPath is where the provider sends people back to.
const CallbackPath = "/login/callback"

const (
	attemptLength   = 10 * time.Minute
	providerTimeout = 10 * time.Second
)

// The ways in which a sign-in through the provider fails. Each error wraps one of them.
var (
	ErrProvider = errors.New("the identity provider did not complete the sign-in")
	ErrAttempt  = errors.New("this sign-in has expired, or was started in another browser")
	ErrNoAccess = errors.New("none of this account's groups is mapped to a team")
)

// OIDC configures sign-in through an OpenID Connect provider. Without an Issuer there is none.
type OIDC struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// GroupsClaim names the ID token's claim that lists groups. It defaults to "groups".
	GroupsClaim string
	// Scopes are asked for beside "openid". The default is profile, email, and groups where the
	// provider offers it: some refuse a scope that they do not know.
	Scopes []string
	// Groups holds GROUP=TEAM pairs. The team "*" stands for everything.
	Groups []string
}

type provider struct {
	OIDC
	redirectURL string
	teams       map[string][]string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

// attempt is what the browser holds while it is away at the provider.
type attempt struct {
	Nonce, Verifier, Next string
}

func newProvider(options Options) (*provider, error) {
	o := options.OIDC
	switch issuer, err := url.Parse(o.Issuer); {
	case o.Issuer == "" && o.ClientID == "" && len(o.Groups) == 0:
		return nil, nil
	case o.Issuer == "" || o.ClientID == "" || options.PublicURL == "" || len(o.Groups) == 0:
		return nil, errors.New("OIDC needs all of --oidc-issuer, --oidc-client-id, --oidc-group and --public-url")
	case err != nil || !isPrivateChannel(issuer):
		return nil, errors.New("--oidc-issuer must be an https URL")
	case len(options.Token) < StrongToken:
		return nil, fmt.Errorf("with OIDC the token also seals sessions, and needs at least %d characters", StrongToken)
	}
	p := &provider{OIDC: o, redirectURL: options.PublicURL + CallbackPath, teams: map[string][]string{}, client: &http.Client{Timeout: providerTimeout}}
	for _, pair := range o.Groups {
		// A team is a label's value and holds no "=", but a directory's group name may.
		i := strings.LastIndex(pair, "=")
		group, team := strings.TrimSpace(pair[:max(i, 0)]), strings.TrimSpace(pair[i+1:])
		if group == "" || team == "" {
			return nil, fmt.Errorf("--oidc-group %q: write GROUP=TEAM, or GROUP=* for everything", pair)
		}
		p.teams[group] = append(p.teams[group], team)
	}
	return p, nil
}

func isPrivateChannel(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}

// discover reads the provider's metadata at the first sign-in, and again until that succeeds.
func (p *provider) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	found := p.discovered.Load()
	if found == nil {
		var err error
		found, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", ErrProvider, err)
		}
		p.discovered.Store(found)
	}
	scopes := p.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	return found, &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: slices.Compact(append([]string{oidc.ScopeOpenID}, scopes...)),
	}, nil
}

// attemptCookie names an attempt by its state, so that sign-ins in two tabs do not collide.
func attemptCookie(state string) string { return "assay_login_" + state }

// BeginOIDC returns the provider's address for the browser. FinishOIDC will give next back.
func (g *Gate) BeginOIDC(w http.ResponseWriter, r *http.Request, next string) (string, error) {
	_, config, err := g.provider.discover(r.Context())
	if err != nil {
		return "", err
	}
	state, a := rand.Text(), attempt{Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: next}
	if err := g.cookies.write(w, r, attemptCookie(state), a, attemptLength); err != nil {
		return "", fmt.Errorf("%w: %w", ErrAttempt, err)
	}
	return config.AuthCodeURL(state, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), nil
}

// FinishOIDC handles the provider's answer, and starts a session for an account that may see something.
func (g *Gate) FinishOIDC(w http.ResponseWriter, r *http.Request) (next string, err error) {
	query := r.URL.Query()
	var a attempt
	if !g.cookies.read(r, attemptCookie(query.Get("state")), &a) {
		return "", ErrAttempt
	}
	g.cookies.remove(w, r, attemptCookie(query.Get("state")))
	if refusal := query.Get("error"); refusal != "" {
		return a.Next, fmt.Errorf("%w: it answered %.60q", ErrProvider, refusal)
	}
	claims, err := g.provider.claims(r.Context(), query.Get("code"), a)
	if err != nil {
		return a.Next, err
	}
	viewer := g.provider.viewer(claims)
	if !viewer.Everything && len(viewer.Teams) == 0 {
		g.SignOut(w, r)
		return a.Next, fmt.Errorf("%w: %q", ErrNoAccess, viewer.Name)
	}
	if err := g.cookies.write(w, r, sessionCookie, viewer, SessionLength); err != nil {
		return a.Next, fmt.Errorf("%w: the %d teams of %q are %w", ErrProvider, len(viewer.Teams), viewer.Name, err)
	}
	return a.Next, nil
}

// claims trades the code for an ID token, and verifies its signature, issuer, audience, age and nonce.
func (p *provider) claims(ctx context.Context, code string, a attempt) (map[string]any, error) {
	found, config, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := config.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The answer's body is left out, since it may repeat the request's secrets.
		return nil, fmt.Errorf("%w: its token endpoint answered %s %q", ErrProvider, refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	if token.Nonce != a.Nonce {
		return nil, fmt.Errorf("%w: the ID token belongs to another sign-in", ErrProvider)
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProvider, err)
	}
	return claims, nil
}

func (p *provider) viewer(claims map[string]any) Viewer {
	text := func(claim any) string { s, _ := claim.(string); return s }
	viewer := Viewer{Name: cmp.Or(text(claims["email"]), text(claims["preferred_username"]), text(claims["name"]), text(claims["sub"]))}
	claim := claims[cmp.Or(p.GroupsClaim, "groups")]
	groups, isList := claim.([]any)
	if !isList {
		groups = []any{claim} // Some providers send a lone group as a string.
	}
	for _, group := range groups {
		viewer.Teams = append(viewer.Teams, p.teams[text(group)]...)
	}
	if slices.Contains(viewer.Teams, "*") {
		return Viewer{Name: viewer.Name, Everything: true}
	}
	slices.Sort(viewer.Teams)
	viewer.Teams = slices.Compact(viewer.Teams)
	return viewer
}
