package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/kubeassay/assay/store"
)

// refusal is an error that is fit to show, as a page or as the API's JSON.
type refusal struct {
	Message string `json:"error"`
	// Parameter names the part of the query that is wrong.
	Parameter string `json:"parameter,omitempty"`

	status int
	title  string
}

func (r *refusal) Error() string { return r.Message }

// refusalFor hides an unexpected error, which may name hosts and accounts, behind a general one.
func refusalFor(err error) (shown *refusal, expected bool) {
	if shown, ok := errors.AsType[*refusal](err); ok {
		return shown, true
	}
	if input, ok := errors.AsType[*store.InputError](err); ok {
		return &refusal{input.Error(), input.Field, http.StatusBadRequest, "That filter does not work"}, true
	}
	switch {
	case errors.Is(err, store.ErrOtherTeam):
		return &refusal{"team: " + err.Error(), "team", http.StatusForbidden, "That is not your team"}, true
	case errors.Is(err, store.ErrNeedsAllTeams):
		return &refusal{status: http.StatusForbidden, title: "That is about every team", Message: err.Error()}, true
	case errors.Is(err, store.ErrNotFound):
		return &refusal{status: http.StatusNotFound, title: "Not found",
			Message: "Nothing is at this address, or nothing that you may see. A closed finding is kept only for the retention period."}, true
	case errors.Is(err, context.DeadlineExceeded):
		return &refusal{status: http.StatusServiceUnavailable, title: "The database did not answer in time",
			Message: "The database did not answer in time. Try again, or narrow the filters."}, false
	}
	return &refusal{status: http.StatusServiceUnavailable, title: "The database is not available",
		Message: "assay cannot read its database, so it cannot say what is open. The server's log has the cause."}, false
}

// fail answers with an error.
func (v *visit) fail(err error) {
	if v.r.Context().Err() != nil {
		return // Nobody is waiting.
	}
	shown, expected := refusalFor(err)
	if !expected {
		v.log.Error("cannot answer a request", "route", v.r.Pattern, "error", err)
	}
	retry := shown.status == http.StatusServiceUnavailable
	if retry {
		v.w.Header().Set("Retry-After", "10")
	}
	if isAPI(v.r) {
		writeJSON(v.w, shown.status, shown)
		return
	}
	if retry {
		v.w.Header().Set("Refresh", "10")
	}
	back := "/"
	if shown.Parameter != "" && v.query.values.Has(shown.Parameter) {
		back = v.query.With(shown.Parameter, "")
	}
	otherAccount := ""
	if !v.viewer.Everything && (shown.status == http.StatusForbidden || shown.status == http.StatusNotFound) {
		otherAccount = v.otherAccount(v.r.URL.RequestURI())
	}
	v.pages.render(v.w, shown.status, "error", v.frame(shown.title, struct {
		Message, Back, OtherAccount string
		Retry                       bool
	}{shown.Message, back, otherAccount, retry}))
}

// turnAway answers a request that has no credential.
func (s *site) turnAway(w http.ResponseWriter, r *http.Request) {
	if isAPI(r) || r.Header.Get("Authorization") != "" {
		w.Header().Set("WWW-Authenticate", `Bearer realm="assay"`)
		writeJSON(w, http.StatusUnauthorized, &refusal{Message: "send the server's token as 'Authorization: Bearer TOKEN'"})
		return
	}
	target := "/login"
	if next := r.URL.RequestURI(); next != "/" {
		target += "?next=" + url.QueryEscape(next)
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}
