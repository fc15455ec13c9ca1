// Package cluster makes a snapshot source of a live cluster. It only ever gets, lists and watches.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubeassay/assay/scanner/snapshot"
)

// Options say how to read a cluster.
type Options struct {
	// Watch keeps informers warm between scans. Without it each scan lists.
	Watch      bool
	Exclusions snapshot.Exclusions
	// RequestTimeout bounds each request, such as one page of a list. The default is 60 s.
	RequestTimeout time.Duration
	// WatchTimeout is how often a watch is renewed, which also checks the account's rights again.
	// One that stays silent for half as long again is given up. The default is 30 s.
	WatchTimeout time.Duration
}

// Source reads one cluster. It serves one scan at a time.
type Source struct {
	options   Options
	config    *rest.Config
	http      *http.Client
	discovery *discovery.DiscoveryClient

	catalog   *snapshot.Catalog
	watchable map[string]bool // by resource
	informers map[snapshot.Need]*informer
	asked     map[snapshot.Need]bool // since the last Discover
	schemas   schemaCache
	running   sync.WaitGroup
}

// New prepares the clients. It makes no request.
func New(config *rest.Config, options Options) (*Source, error) {
	if options.RequestTimeout == 0 {
		options.RequestTimeout = time.Minute
	}
	if options.WatchTimeout == 0 {
		options.WatchTimeout = 30 * time.Second
	}
	config = rest.CopyConfig(config)
	config.UserAgent = "assay"
	config.QPS = -1 // Few requests run at once, and the server's own fairness applies.
	config.Timeout = 0
	config.WarningHandler = rest.NoWarnings{}
	// Compressing a list costs the API server more than sending it.
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	bounded := *client
	bounded.Timeout = min(options.RequestTimeout, 20*time.Second)
	discoveryClient, err := discovery.NewDiscoveryClientForConfigAndClient(config, &bounded)
	if err != nil {
		return nil, err
	}
	return &Source{options: options, config: config, http: client, discovery: discoveryClient, informers: map[snapshot.Need]*informer{}}, nil
}

// Discover starts a scan. It also stops the informers that the last one did not need.
func (s *Source) Discover(ctx context.Context) (*snapshot.Snapshot, error) {
	if err := s.discover(ctx); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", s.host(), cause(err))
	}
	for need, informer := range s.informers {
		if !s.asked[need] {
			informer.stop()
			delete(s.informers, need)
		}
	}
	s.asked = map[snapshot.Need]bool{}
	s.schemas.expire()
	return &snapshot.Snapshot{Catalog: s.catalog, Tables: map[snapshot.Need]*snapshot.Table{}, Warnings: s.options.Exclusions.Warnings(s.catalog)}, nil
}

// Read brings the informers for the needs up to date, a few at a time.
func (s *Source) Read(ctx context.Context, into *snapshot.Snapshot, needs []snapshot.Need) {
	// Policies are read whole before the scan asks for the metadata of their kinds.
	needs = slices.DeleteFunc(slices.Clone(needs), func(need snapshot.Need) bool { return need.MetadataOnly && into.Table(need) != nil })
	var reads errgroup.Group
	reads.SetLimit(8)
	var mutex sync.Mutex
	put := func(need snapshot.Need, table *snapshot.Table) {
		mutex.Lock()
		defer mutex.Unlock()
		into.Tables[need] = table
	}
	for _, need := range needs {
		t := s.catalog.Resource(need.GroupResource())
		if s.asked[need] || t == nil {
			continue
		}
		s.asked[need] = true
		if s.options.Exclusions.Excludes(s.catalog, t.GroupResource) {
			put(need, &snapshot.Table{Err: snapshot.ErrExcluded})
			continue
		}
		informer, err := s.informer(t, need)
		if err != nil {
			put(need, &snapshot.Table{Err: err})
			continue
		}
		reads.Go(func() error {
			put(need, informer.table(ctx))
			return nil
		})
	}
	_ = reads.Wait() // Failures are in the tables.
}

func (s *Source) informer(t *snapshot.Type, need snapshot.Need) (*informer, error) {
	old := s.informers[need]
	if old != nil && old.client.typ == t && old.client.minor == s.catalog.Minor {
		return old, nil
	}
	if old != nil {
		old.stop()
	}
	client, err := s.newClient(t, need)
	if err != nil {
		return nil, err
	}
	// RBAC lets a namespace's own account get its Namespace, but not watch it.
	watch := s.options.Watch && s.watchable[need.GroupResource().String()] && !client.single()
	s.informers[need] = &informer{
		client: client, watch: watch, silence: s.options.WatchTimeout * 3 / 2, running: &s.running,
		encoder: snapshot.Encoder{Type: t, Version: need.Version},
	}
	return s.informers[need], nil
}

// Close stops all informers.
func (s *Source) Close() {
	for _, informer := range s.informers {
		informer.stop()
	}
	s.running.Wait()
	s.http.CloseIdleConnections()
}
