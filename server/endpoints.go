package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kubeassay/assay/server/metrics"
	"github.com/kubeassay/assay/store"
)

// Endpoints serves health and metrics, and whatever else is added, before there is a database.
type Endpoints struct {
	*http.ServeMux
	db atomic.Pointer[store.Store]
}

// NewEndpoints serves what needs no credential.
func NewEndpoints(m *metrics.Metrics) *Endpoints {
	e := &Endpoints{ServeMux: http.NewServeMux()}
	e.Handle("GET /metrics", m.Handler())
	e.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	e.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()
		if db := e.db.Load(); db == nil || db.Ping(ctx) != nil {
			http.Error(w, "the database is out of reach", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return e
}

// Ready adds the database.
func (e *Endpoints) Ready(db *store.Store) { e.db.Store(db) }

// Database returns nil before Ready.
func (e *Endpoints) Database() *store.Store { return e.db.Load() }

// Await tries a step of starting up: once, or where it should wait, until it works.
func Await(ctx context.Context, wait bool, log *slog.Logger, step func() error) error {
	for pause := time.Second; ; pause = min(2*pause, 15*time.Second) {
		err := step()
		if err == nil || !wait {
			return err
		}
		log.Warn("waiting to start", "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
