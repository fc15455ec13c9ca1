//go:build !unix

package local

import (
	"context"
	"errors"
)

// Server is a private Postgres, which needs a Unix system.
type Server struct{}

// Open always fails on this system.
func Open(context.Context, string, Options) (*Server, error) {
	return nil, errors.New("the private Postgres runs on Linux and macOS only: name a database with --database-url")
}

// URL is never reached, since Open fails.
func (*Server) URL() string { return "" }

// Close is never reached, since Open fails.
func (*Server) Close() error { return nil }
