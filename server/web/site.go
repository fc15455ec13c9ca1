// Package web serves the pages and the API. It only reads, and only through a store.Reader that
// is limited to what the viewer may see.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/kubeassay/assay/report/evidence"
	"github.com/kubeassay/assay/server/signin"
	"github.com/kubeassay/assay/store"
)

const (
	longestBody  = 16 << 10
	longestQuery = 8 << 10
	// An export holds a database connection for as long as its download takes.
	concurrentExports = 2
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type site struct {
	// database returns nil until the server has first reached it.
	database   func() *store.Store
	gate       *signin.Gate
	log        *slog.Logger
	pages      *pages
	exports    chan struct{}
	frameworks evidence.Library
	// queryTimeout is how long a page waits for the database, and an export for its next finding.
	queryTimeout time.Duration
}

// visit is a request from someone who has shown a credential.
type visit struct {
	*site
	w      http.ResponseWriter
	r      *http.Request
	viewer signin.Viewer
	reader store.Reader
	query  *query
}

// route is a path that needs a credential, and the query parameters that it takes.
type route struct {
	path       string
	parameters string
	serve      func(*visit, context.Context) error
}

const (
	sliceParameters   = "cluster namespace policy severity category team at "
	findingParameters = sliceParameters + "rule object search state exception matched since exposure reaches "
	draftParameters   = findingParameters + "reason owner expires"
	reportParameters  = "cluster namespace team at since"
)

func routes() []route {
	return []route{
		{"/{$}", "cluster namespace team category at since all", (*visit).overview},
		{"/findings", findingParameters + "group sort cursor", (*visit).findings},
		{"/findings/export", findingParameters + "sort format", (*visit).export},
		{"/findings/{fingerprint}", "cluster at", (*visit).finding},
		{"/paths", "cluster namespace team at exposure reaches cursor", (*visit).paths},
		{"/images", "cluster namespace team at search offset", (*visit).images},
		{"/access", "cluster at since search offset verb resource name in", (*visit).access},
		{"/policies", "cluster at", (*visit).policies},
		{"/exceptions", "cluster at", (*visit).exceptions},
		{"/exceptions/draft", draftParameters, (*visit).draft},
		{"/exceptions/draft/export", draftParameters, (*visit).exportDraft},
		{"/reports", reportParameters, (*visit).reports},
		{"/reports/{framework}/export", reportParameters + " format", (*visit).exportReport},
		{"/scans", "cluster at status cursor", (*visit).scans},
		{"/clusters", "cluster at", (*visit).clusters},
		{"/api/v1/findings", findingParameters + "sort limit cursor", (*visit).apiFindings},
		{"/api/v1/findings/groups", findingParameters + "group sort limit cursor", (*visit).apiGroups},
		{"/api/v1/findings/export", findingParameters + "sort format", (*visit).export},
		{"/api/v1/findings/{fingerprint}", "at", (*visit).apiFinding},
		{"/api/v1/priorities", sliceParameters + "exposure reaches", (*visit).apiPriorities},
		{"/api/v1/images", "cluster namespace team at search limit offset format", (*visit).apiImages},
		{"/api/v1/images/unreported", "cluster namespace team at", (*visit).apiUnreported},
		{"/api/v1/access", "cluster at since search format", (*visit).apiAccess},
		{"/api/v1/who-can", "cluster at verb resource name in", (*visit).apiWhoCan},
		{"/api/v1/trend", sliceParameters + "since step by", (*visit).apiTrend},
		{"/api/v1/scans", "cluster at status limit cursor", (*visit).apiScans},
		{"/api/v1/policies", "cluster policy at", (*visit).apiPolicies},
		{"/api/v1/exceptions", sliceParameters, (*visit).apiExceptions},
		{"/api/v1/exceptions/draft", draftParameters, (*visit).apiDraft},
		{"/api/v1/reports/{framework}", reportParameters + " format", (*visit).exportReport},
		{"/api/v1/clusters", "cluster at", (*visit).apiClusters},
		{"/api/v1/openapi.yaml", "", (*visit).apiDescription},
	}
}

// NewHandler serves every page and the API. Without a credential it serves only the sign-in page
// and the files that this needs. While database returns nil, pages say that it is down.
func NewHandler(database func() *store.Store, gate *signin.Gate, frameworks evidence.Library, log *slog.Logger) http.Handler {
	return newSite(database, gate, frameworks, log).handler()
}

func newSite(database func() *store.Store, gate *signin.Gate, frameworks evidence.Library, log *slog.Logger) *site {
	return &site{
		database: database, gate: gate, log: log, pages: parsePages(), frameworks: frameworks,
		exports: make(chan struct{}, concurrentExports), queryTimeout: 30 * time.Second,
	}
}

func (s *site) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes() {
		mux.Handle(route.path, s.guard(route))
	}
	mux.Handle("/", s.guard(route{}))
	mux.HandleFunc("GET /static/{file}", s.pages.serveAsset)
	mux.HandleFunc("GET /login", s.signInPage)
	mux.HandleFunc("POST /login", s.signInWithToken)
	mux.HandleFunc("POST /logout", s.signOut)
	if s.gate.HasOIDC() {
		mux.HandleFunc("GET /login/oidc", s.goToPublicURL)
		mux.HandleFunc("GET "+oidcStartPath, s.beginOIDC)
		mux.HandleFunc("GET "+signin.CallbackPath, s.finishOIDC)
	}
	protected := http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(trimSlash(mux)), longestBody)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		protected.ServeHTTP(w, r)
	})
}

// guard is the only way to a reader: it checks the credential, the method and the query. The zero
// route stands for every path that does not exist.
func (s *site) guard(route route) http.Handler {
	parameters := strings.Fields(route.parameters)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		viewer, known := s.gate.Viewer(r)
		if !known {
			s.turnAway(w, r)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), s.queryTimeout)
		defer cancel()
		query, wrongQuery := parseQuery(r.URL, parameters, time.Now())
		v := &visit{site: s, w: w, r: r, viewer: viewer, query: query}
		err := v.admit(ctx)
		switch {
		case errors.Is(err, errSignedOut):
			s.turnAway(w, r)
			return
		case err != nil:
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			err = &refusal{status: http.StatusMethodNotAllowed, title: "Not allowed", Message: "assay only reads: use GET."}
		case route.path == "":
			err = store.ErrNotFound
		case wrongQuery != nil:
			err = wrongQuery
		case query.untidy && !isAPI(r):
			// A form sends its empty fields too. Without them the address is fit to share.
			http.Redirect(w, r, query.With("cursor", query.page.Cursor, "offset", query.Get("offset")), http.StatusSeeOther)
		default:
			err = route.serve(v, ctx)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

var (
	errNoDatabase = errors.New("the server has not reached its database since it started")
	errSignedOut  = errors.New("the session has been ended")
)

// admit gives the visit its reader, unless its session has been ended or that cannot be known.
func (v *visit) admit(ctx context.Context) error {
	db := v.database()
	if db == nil {
		return errNoDatabase
	}
	if v.viewer.HasSession() {
		ended, err := db.SessionEnded(ctx, v.viewer.Session)
		if err != nil {
			return err
		}
		if ended {
			return errSignedOut
		}
	}
	v.reader = db.ForTeams(v.viewer.Teams...)
	if v.viewer.Everything {
		v.reader = db.Everything()
	}
	return nil
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }
