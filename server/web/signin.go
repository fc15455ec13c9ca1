package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/kubeassay/assay/server/signin"
)

const (
	// longestNext keeps the page to return to small enough for a cookie.
	longestNext = 2000
	// signOutTimeout is short, since the browser keeps its cookie until the answer comes.
	signOutTimeout = 5 * time.Second
	oidcStartPath  = "/login/start"
)

// localPath returns target if it is a path on this server, and else the overview's.
func localPath(target string) string {
	u, err := url.Parse(target)
	if err != nil || len(target) > longestNext || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") ||
		strings.Contains(u.Path, `\`) || u.Path != path.Clean(u.Path) || strings.HasPrefix(u.Path, "/login") {
		return "/"
	}
	return u.RequestURI()
}

// otherAccount is the address at which someone can sign in as somebody else, or empty without a provider.
func (s *site) otherAccount(next string) string {
	if !s.gate.HasOIDC() {
		return ""
	}
	return "/login/oidc?" + url.Values{"account": {"other"}, "next": {localPath(next)}}.Encode()
}

func (s *site) showSignIn(w http.ResponseWriter, status int, next, problem string) {
	s.pages.render(w, status, "signin", &frame{Title: "Sign in", Page: struct {
		Next, Problem, OtherAccount string
		OIDC                        bool
	}{localPath(next), problem, s.otherAccount(next), s.gate.HasOIDC()}})
}

func (s *site) signInPage(w http.ResponseWriter, r *http.Request) {
	problem := ""
	if r.URL.Query().Get("ended") == "here" {
		problem = "You are signed out in this browser only. The database did not record it, so a copy of your cookie would work until it expires."
	}
	s.showSignIn(w, http.StatusOK, r.URL.Query().Get("next"), problem)
}

func (s *site) signInWithToken(w http.ResponseWriter, r *http.Request) {
	next := r.PostFormValue("next")
	if !s.gate.SignIn(w, r, r.PostFormValue("token")) {
		s.log.Warn("refused a sign-in with a wrong token", "from", r.RemoteAddr)
		s.showSignIn(w, http.StatusUnauthorized, next, "That is not this server's token.")
		return
	}
	http.Redirect(w, r, localPath(next), http.StatusSeeOther)
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) {
	target := "/login"
	if err := s.endSession(r); err != nil {
		s.log.Warn("a sign-out could only remove the browser's cookie", "error", err)
		target += "?ended=here"
	}
	s.gate.SignOut(w, r)
	http.Redirect(w, r, target, http.StatusSeeOther)
}

func (s *site) endSession(r *http.Request) error {
	viewer, known := s.gate.Viewer(r)
	if !known || !viewer.HasSession() {
		return nil
	}
	db := s.database()
	if db == nil {
		return errNoDatabase
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), signOutTimeout)
	defer cancel()
	return db.EndSession(ctx, viewer.Session)
}

// goToPublicURL moves a sign-in to the host that the provider returns to, where its cookie must be set.
func (s *site) goToPublicURL(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, s.gate.PublicURL()+oidcStartPath+"?"+r.URL.Query().Encode(), http.StatusSeeOther)
}

func (s *site) beginOIDC(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	request := signin.Request{Next: localPath(query.Get("next")), OtherAccount: query.Get("account") == "other"}
	provider, err := s.gate.BeginOIDC(w, r, request)
	if err != nil {
		s.refuseOIDC(w, request.Next, err)
		return
	}
	http.Redirect(w, r, provider, http.StatusSeeOther)
}

func (s *site) finishOIDC(w http.ResponseWriter, r *http.Request) {
	outcome, err := s.gate.FinishOIDC(w, r)
	if err != nil {
		s.refuseOIDC(w, outcome.Next, err)
		return
	}
	http.Redirect(w, r, cmp.Or(outcome.Again, localPath(outcome.Next)), http.StatusSeeOther)
}

func (s *site) refuseOIDC(w http.ResponseWriter, next string, err error) {
	s.log.Warn("refused a sign-in through OIDC", "error", err)
	if refusal, ok := errors.AsType[*signin.Refusal](err); ok {
		s.showSignIn(w, refusal.Status, next, refusal.Message)
		return
	}
	s.showSignIn(w, http.StatusBadGateway, next, "The identity provider did not complete the sign-in. The server's log has the cause.")
}
