package cluster_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// proxy stands before the real API server, to record requests and to bring about faults.
type proxy struct {
	*httptest.Server
	mutex    sync.Mutex
	fault    func(http.ResponseWriter, *http.Request) bool
	requests []*http.Request
}

func newProxy(t *testing.T, server *rest.Config) *proxy {
	target, err := url.Parse(server.Host)
	transport, transportErr := rest.TransportFor(server)
	if err != nil || transportErr != nil {
		t.Fatal(err, transportErr)
	}
	onward := &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		}}
	p := &proxy{}
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mutex.Lock()
		fault := p.fault
		p.requests = append(p.requests, r)
		p.mutex.Unlock()
		if fault == nil || !fault(w, r) {
			onward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) config() *rest.Config {
	return &rest.Config{Host: p.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
}

// fail answers the requests for which the fault returns true.
func (p *proxy) fail(fault func(http.ResponseWriter, *http.Request) bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.fault = fault
}

// taken returns the requests since the last call.
func (p *proxy) taken() []*http.Request {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }
