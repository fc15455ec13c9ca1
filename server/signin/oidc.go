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

// Refusal is a sign-in through the provider that failed in a way that the person can be told.
type Refusal struct {
	// Status is the one to answer with.
	Status  int
	Message string
	// cause is for the log alone.
	cause error
}

func (r *Refusal) Error() string {
	if r.cause == nil {
		return r.Message
	}
	return r.Message + " " + r.cause.Error()
}

// OIDC configures sign-in through an OpenID Connect provider. Without an Issuer there is none.
type OIDC struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// GroupsClaim names the claim that lists groups. It defaults to "groups".
	GroupsClaim string
	// Scopes are asked for beside "openid". The default is profile, email, and groups where the
	// provider offers it: some refuse a scope that they do not know.
	Scopes []string
	// Groups holds GROUP=TEAM pairs, and Emails ADDRESS=TEAM or @DOMAIN=TEAM. The team "*" stands for everything.
	Groups, Emails []string
}

type provider struct {
	OIDC
	grants      grants
	redirectURL string
	client      *http.Client
	discovered  atomic.Pointer[discovery]
}

// discovery is what the provider publishes about itself.
type discovery struct {
	*oidc.Provider `json:"-"`
	Scopes         []string `json:"scopes_supported"`
	Prompts        []string `json:"prompt_values_supported"`
}

// Request is what someone asks for as they start to sign in.
type Request struct {
	// Next is the page to return to.
	Next string
	// OtherAccount has the provider ask who they are, even if it remembers them.
	OtherAccount bool
}

// attempt is what the browser holds while it is away at the provider.
type attempt struct {
	Request
	Nonce, Verifier string
	// GuessedGroups is set where assay itself added the scope "groups".
	GuessedGroups bool
}

func newProvider(options Options) (*provider, error) {
	o := options.OIDC
	mappings := len(o.Groups) + len(o.Emails)
	switch issuer, err := url.Parse(o.Issuer); {
	case o.Issuer == "" && o.ClientID == "" && mappings == 0:
		return nil, nil
	case o.Issuer == "" || o.ClientID == "" || options.PublicURL == "" || mappings == 0:
		return nil, errors.New("OIDC needs all of --oidc-issuer, --oidc-client-id and --public-url, and --oidc-group or --oidc-email")
	case err != nil || !isPrivateChannel(issuer):
		return nil, errors.New("--oidc-issuer must be an https URL")
	case len(options.Token) < StrongToken:
		return nil, fmt.Errorf("with OIDC the token also seals sessions, and needs at least %d characters", StrongToken)
	}
	grants, err := newGrants(o)
	if err != nil {
		return nil, err
	}
	return &provider{OIDC: o, grants: grants, redirectURL: options.PublicURL + CallbackPath, client: &http.Client{Timeout: providerTimeout}}, nil
}

func isPrivateChannel(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost")
}

// discover reads the provider's metadata at the first sign-in, and again until that succeeds.
func (p *provider) discover(ctx context.Context) (*discovery, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.Issuer)
	if err != nil {
		return nil, err
	}
	d := &discovery{Provider: found}
	_ = found.Claims(d) // Both lists are optional.
	p.discovered.Store(d)
	return d, nil
}

func (p *provider) config(d *discovery) *oauth2.Config {
	scopes := p.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: d.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: slices.Compact(append([]string{oidc.ScopeOpenID}, scopes...)),
	}
}

// attemptCookie names an attempt by its state, so that sign-ins in two tabs do not collide.
func attemptCookie(state string) string { return "assay_login_" + state }

// BeginOIDC returns the provider's address for the browser, which must have come by the public URL.
func (g *Gate) BeginOIDC(w http.ResponseWriter, r *http.Request, request Request) (string, error) {
	return g.begin(w, r, request, true)
}

func (g *Gate) begin(w http.ResponseWriter, r *http.Request, request Request, mayGuess bool) (string, error) {
	p := g.provider
	d, err := p.discover(r.Context())
	if err != nil {
		return "", err
	}
	config := p.config(d)
	a := attempt{Request: request, Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	a.GuessedGroups = mayGuess && len(p.Scopes) == 0 && len(p.Groups) > 0 && slices.Contains(d.Scopes, "groups")
	if a.GuessedGroups {
		config.Scopes = append(config.Scopes, "groups")
	}
	options := []oauth2.AuthCodeOption{oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)}
	if request.OtherAccount {
		options = append(options, oauth2.SetAuthURLParam("prompt", d.accountPrompt()))
	}
	state := rand.Text()
	err = g.cookies.write(w, r, attemptCookie(state), a, attemptLength)
	return config.AuthCodeURL(state, options...), err
}

// accountPrompt asks for a list of accounts, or for a new sign-in from a provider that says it has none.
func (d *discovery) accountPrompt() string {
	if len(d.Prompts) > 0 && !slices.Contains(d.Prompts, "select_account") {
		return "login"
	}
	return "select_account"
}

// Outcome says where a browser goes after the provider's answer.
type Outcome struct {
	// Next is the page that it first asked for.
	Next string
	// Again is set where it must go to the provider once more, at this address.
	Again string
}

// FinishOIDC handles the provider's answer, and starts a session for an account that may see something.
func (g *Gate) FinishOIDC(w http.ResponseWriter, r *http.Request) (outcome Outcome, err error) {
	query := r.URL.Query()
	var a attempt
	if !g.cookies.read(r, attemptCookie(query.Get("state")), &a) {
		return outcome, &Refusal{Status: http.StatusBadRequest, Message: "That sign-in has expired, or was started in another browser. Try again."}
	}
	g.cookies.remove(w, r, attemptCookie(query.Get("state")))
	outcome.Next = a.Next
	if query.Get("error") == "invalid_scope" && a.GuessedGroups {
		// Keycloak lists the scopes of all its clients, and refuses one that this client was not given.
		outcome.Again, err = g.begin(w, r, a.Request, false)
		return outcome, err
	}
	if query.Get("error") != "" {
		return outcome, providerRefusal(query.Get("error"), query.Get("error_description"))
	}
	who, err := g.provider.account(r.Context(), query.Get("code"), a)
	if err != nil {
		return outcome, err
	}
	viewer := g.provider.grants.viewer(who)
	if !viewer.Everything && len(viewer.Teams) == 0 {
		g.SignOut(w, r)
		return outcome, &Refusal{http.StatusForbidden, "The account " + who.name + " has no access. " + g.provider.grants.whyNot(who), who.userInfoErr}
	}
	if err := g.startSession(w, r, viewer); err != nil {
		return outcome, &Refusal{http.StatusForbidden, fmt.Sprintf("The account %s has %d teams, which is more than a session can hold.", who.name, len(viewer.Teams)), err}
	}
	return outcome, nil
}

func providerRefusal(code, description string) *Refusal {
	message := fmt.Sprintf("The identity provider answered %.60q", code)
	if description != "" {
		message += fmt.Sprintf(": %.400q", description)
	}
	advice := map[string]string{
		"invalid_scope":       " Choose the scopes with --oidc-scope, or allow them for the client.",
		"invalid_client":      " Check the client's ID and secret.",
		"unauthorized_client": " Check the client's ID and secret, and that it may use the code flow.",
	}
	return &Refusal{Status: http.StatusBadGateway, Message: message + "." + advice[code]}
}

// account trades the code for an ID token, and verifies its signature, issuer, audience, age and nonce.
func (p *provider) account(ctx context.Context, code string, a attempt) (who account, err error) {
	d, err := p.discover(ctx)
	if err != nil {
		return who, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	tokens, err := p.config(d).Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The answer's description is left out, since it may repeat the request's secrets.
		return who, providerRefusal(cmp.Or(refusal.ErrorCode, refusal.Response.Status), "")
	}
	if err != nil {
		return who, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := d.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return who, err
	}
	if token.Nonce != a.Nonce {
		return who, errors.New("the ID token belongs to another sign-in")
	}
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return who, err
	}
	who.learn(claims, p.grants.groupsClaim)
	if p.grants.wantMore(who) && d.UserInfoEndpoint() != "" {
		claims, who.userInfoErr = d.userInfo(ctx, tokens, token.Subject)
		who.learn(claims, p.grants.groupsClaim)
	}
	who.name = cmp.Or(who.name, token.Subject)
	return who, nil
}

func (d *discovery) userInfo(ctx context.Context, tokens *oauth2.Token, subject string) (claims map[string]any, err error) {
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		// The error holds the answer's body, which may repeat the access token.
		return nil, errors.New("user info: " + strings.ReplaceAll(err.Error(), tokens.AccessToken, "(access token)"))
	}
	if info.Subject != subject {
		return nil, errors.New("user info: it is about another account than the ID token")
	}
	err = info.Claims(&claims)
	return claims, err
}
