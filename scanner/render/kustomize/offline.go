package kustomize

import (
	"errors"
	"net/http"
)

var errOffline = errors.New("assay uses no network")

// Offline is a transport that sends nothing. Kustomize fetches any path that is a URL, through the
// default transport, so a process that builds must make this the default.
type Offline struct{}

// RoundTrip refuses the request.
func (Offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOffline }
