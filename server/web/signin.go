package web

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/kubeassay/assay/server/signin"
)

// longestNext keeps the page to return to small enough for a cookie.
const longestNext = 2000

// localPath returns target if it is a path on this server, and else the overview's.
func localPath(target string) string {
	u, err := url.Parse(target)
	if err != nil || len(target) > longestNext || !strings.HasPrefix(target, "/") || strings.HasPrefix(target, "//") ||
		strings.Contains(u.Path, `\`) || u.Path != path.Clean(u.Path) || strings.HasPrefix(u.Path, "/login") {
		return "/"
	}
	return u.RequestURI()
}

func (s *site) showSignIn(w http.ResponseWriter, status int, next, problem string) {
	s.pages.render(w, status, "signin", &frame{Title: "Sign in", Page: struct {
		Next, Problem string
		OIDC          bool
	}{localPath(next), problem, s.gate.HasOIDC()}})
}

func (s *site) signInPage(w http.ResponseWriter, r *http.Request) {
	s.showSignIn(w, http.StatusOK, r.URL.Query().Get("next"), "")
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
	s.gate.SignOut(w, r)
	http.Redirect(w, r, "/login", http.StatusSeeOther)
}

func (s *site) beginOIDC(w http.ResponseWriter, r *http.Request) {
	next := localPath(r.URL.Query().Get("next"))
	provider, err := s.gate.BeginOIDC(w, r, next)
	if err != nil {
		s.refuseOIDC(w, next, err)
		return
	}
	http.Redirect(w, r, provider, http.StatusSeeOther)
}

func (s *site) finishOIDC(w http.ResponseWriter, r *http.Request) {
	next, err := s.gate.FinishOIDC(w, r)
	if err != nil {
		s.refuseOIDC(w, next, err)
		return
	}
	http.Redirect(w, r, localPath(next), http.StatusSeeOther)
}

func (s *site) refuseOIDC(w http.ResponseWriter, next string, err error) {
	s.log.Warn("refused a sign-in through OIDC", "error", err)
	switch {
	case errors.Is(err, signin.ErrNoAccess):
		s.showSignIn(w, http.StatusForbidden, next, "Your account has no access: none of its groups is mapped to a team. Ask whoever runs assay to add one with --oidc-group.")
	case errors.Is(err, signin.ErrAttempt):
		s.showSignIn(w, http.StatusBadRequest, next, "That sign-in has expired, or was started at another address or in another browser. Try again.")
	default:
		s.showSignIn(w, http.StatusBadGateway, next, "The identity provider did not complete the sign-in. The server's log has the cause.")
	}
}
